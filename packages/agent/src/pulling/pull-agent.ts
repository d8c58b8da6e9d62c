import { Fault, kinds, Loop, messageOf, stringAt, type AgentConfig, type Enrolment } from '@flotilla/core';
import { AgentStore, idOfKey } from '@flotilla/store';
import type { Logger } from 'pino';
import { serveShare, type Agent } from '../agent.ts';
import { accountOf, hubKeyAnnotation, ownParts, partOf } from '../joining/account.ts';
import { removeParts } from '../joining/leave.ts';
import { hasStatus, MemberConnection } from '../member/connection.ts';
import { readClusterUid, type Reach } from '../serving/reach.ts';
import { HubLink } from './hub-link.ts';
import { localCredentials, type LocalCluster } from './local-credentials.ts';

export interface PullAgentOptions extends LocalCluster {
  id: string;
  config: AgentConfig;
  log: Logger;
}

const enrolAgainMs = 2000;

/**
 * Serves the cluster that it runs beside. It throws if the hub refuses it at the start. It waits for a hub that is out
 * of reach, and outlasts a later refusal, since a hub that has lost its data may yet be restored.
 */
export async function startPullAgent({ id, config, log, ...local }: PullAgentOptions): Promise<Agent> {
  const credentials = await localCredentials(local, (error) =>
    log.warn(`Cannot read the cluster's credentials again: ${messageOf(error)}`),
  );
  const member = new MemberConnection(credentials);
  const clusterUid = await identify(member);
  const reach: Reach = { credentials, clusterUid };
  const hub = new HubLink(config, clusterUid);
  let session: { addressId: string; agent: Agent } | undefined;

  /** Also whenever Redis is out of reach: to learn why, or that the cluster's keys have moved. */
  const enrol = async () => {
    const enrolment = await hub.enrol();
    const { address } = enrolment;
    if (enrolment.dataKeyId !== idOfKey(config.dataKey))
      throw new Fault(
        'Forbidden',
        `The dataKey in the config is not ${address.name}'s. Join it again for a new config.`,
      );
    if (address.id === session?.addressId) return;
    await session?.agent.stop();
    session = undefined;
    await keepOffOtherHubs(member, enrolment);
    const agent = serveShare(await AgentStore.openThrough(() => hub.tunnel(), address, config.dataKey), {
      id,
      clusters: [address.name],
      log,
      reach: ({ access }) => (access ? undefined : reach),
      onError: (error) => {
        log.debug(`Cannot reach Redis: ${messageOf(error)}`);
        enrolments.wake(enrolAgainMs);
      },
    });
    session = { addressId: address.id, agent };
  };
  const tryAgain = (error: unknown) => {
    log.warn(messageOf(error));
    enrolments.wake(enrolAgainMs);
  };
  const enrolments: Loop = new Loop(() => enrol().catch(tryAgain), { onError: tryAgain });

  const stop = async () => {
    await enrolments.stop();
    await session?.agent.stop();
    await Promise.all([hub.close(), member.close()]);
  };
  await enrol().catch(async (error: unknown) => {
    if (!(error instanceof Fault) || error.code === 'ServiceUnavailable') return tryAgain(error);
    await stop();
    throw error;
  });
  return { isConnected: () => session?.agent.isConnected() ?? false, stop };
}

async function identify(member: MemberConnection): Promise<string> {
  let cause = 'It has no UID';
  const uid = await readClusterUid(member).catch((error: unknown) => void (cause = messageOf(error)));
  if (uid) return uid;
  await member.close();
  throw new Fault(
    'ServiceUnavailable',
    `Cannot read the namespace kube-system, which identifies the cluster: ${cause}.`,
  );
}

/** Two hubs of one name would each take the other's objects for their own. One that pushes here has left its account. */
async function keepOffOtherHubs(member: MemberConnection, { hub, takeOver }: Enrolment): Promise<void> {
  const { path, description } = partOf(kinds.serviceAccount, accountOf(hub.name, {}));
  const account = await member.get(path).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
  });
  const keyId = account && stringAt(account, 'metadata', 'annotations', hubKeyAnnotation);
  if (!keyId || keyId === hub.keyId) return;
  if (takeOver && (await removeParts(member, ownParts(hub.name, {}))).length === 0) return;
  throw new Fault(
    'Conflict',
    `Another hub named ${hub.name} has joined this cluster: ${description} was made with another key. ` +
      'Give this hub its own --name, or join with --take-over and let the agent delete that account.',
  );
}
