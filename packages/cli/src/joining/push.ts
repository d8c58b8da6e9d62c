import { JoiningCluster } from '@flotilla/agent';
import type { HubClient } from '@flotilla/client';
import { pollFor, timestamp } from '@flotilla/core';
import { registrationOf, type RegistrationFlags } from './registration.ts';
import { rightsFrom, type RightsFlags } from './rights.ts';

export interface JoinFlags extends RightsFlags, RegistrationFlags {
  clusterKubeconfig: string;
  clusterContext?: string;
  takeOver?: boolean;
}

const readyTimeoutMs = 3000;

/** Checks with the hub first, so that a join which the hub would refuse creates nothing on the cluster. */
export async function joinCluster(client: HubClient, name: string, flags: JoinFlags) {
  const rights = rightsFrom(flags);
  const member = await JoiningCluster.open(flags.clusterKubeconfig, flags.clusterContext);
  const { clusterUid, kubernetesVersion } = member;
  try {
    const check = { ...registrationOf(name, flags), clusterUid };
    const { access, expiresAt, ...grant } = await member.grantAccess(
      await client.checkJoin(check),
      flags.takeOver ?? false,
      rights,
    );
    await client.join({ ...check, access });

    const state = async () => (await client.status({ objects: [] })).clusters.find((cluster) => cluster.name === name);
    const ready = await pollFor(async () => (await state())?.ready === 'True' || undefined, readyTimeoutMs);
    const tokenExpires = expiresAt === undefined ? undefined : timestamp(expiresAt);
    return {
      name,
      server: access.server,
      pinnedCertificates: access.pinnedCertificates,
      proxy: access.joinedThroughProxy,
      kubernetesVersion,
      ...grant,
      tokenExpires,
      ready: ready ?? false,
      message: (await state())?.message,
    };
  } finally {
    await member.close();
  }
}
