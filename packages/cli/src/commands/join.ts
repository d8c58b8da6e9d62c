import { Candidate } from '@flotilla/agent';
import type { HubClient } from '@flotilla/client';
import { pollFor, timestamp, type Labels } from '@flotilla/core';
import { connect } from '../connect.ts';
import type { ClientFlags } from '../flags.ts';
import { report } from '../output/print.ts';

export interface JoinFlags {
  clusterKubeconfig: string;
  clusterContext?: string;
  label?: Labels;
  annotation?: Labels;
  provider?: string;
  region?: string;
  zone?: string[];
  takeOver?: boolean;
}

const readyPatienceMs = 3000;

export async function run(name: string, flags: ClientFlags & JoinFlags): Promise<void> {
  const { client } = await connect(flags);
  const joined = await joinCluster(client, name, flags);
  report(flags, joined, () => [
    `Joined ${name}: Kubernetes ${joined.kubernetesVersion} at ${joined.server}`,
    `${joined.binding} gives ${joined.serviceAccount} the role ${joined.role}: it may read, write and delete anything on the cluster.`,
    `The hub keeps that account's token, encrypted${joined.tokenExpires ? `; it lasts until ${joined.tokenExpires}` : ''}. Your own credentials stay with you.`,
    joined.ready ? `${name} is Ready.` : `${name} is not Ready yet: ${joined.message}`,
  ]);
}

/** The hub is asked first, so that a join that it would refuse leaves nothing on the cluster. */
export async function joinCluster(client: HubClient, name: string, flags: JoinFlags) {
  const candidate = await Candidate.open(flags.clusterKubeconfig, flags.clusterContext);
  const { clusterUid, kubernetesVersion } = candidate;
  try {
    const spec = { provider: flags.provider, region: flags.region, zones: flags.zone };
    const check = { name, clusterUid, labels: flags.label, annotations: flags.annotation, spec };
    const { access, expiresAt, ...grant } = await candidate.grantAccess(
      await client.checkJoin(check),
      flags.takeOver ?? false,
    );
    await client.join({ ...check, access });

    const state = async () => (await client.status({ objects: [] })).clusters.find((cluster) => cluster.name === name);
    const ready = await pollFor(async () => (await state())?.ready === 'True' || undefined, readyPatienceMs);
    const tokenExpires = expiresAt === undefined ? undefined : timestamp(expiresAt);
    return {
      name,
      server: access.server,
      kubernetesVersion,
      ...grant,
      tokenExpires,
      ready: ready ?? false,
      message: (await state())?.message,
    };
  } finally {
    await candidate.close();
  }
}
