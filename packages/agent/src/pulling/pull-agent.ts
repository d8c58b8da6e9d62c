import { Fault, Loop, messageOf, type AgentConfig } from '@flotilla/core';
import { AgentStore, idOfKey } from '@flotilla/store';
import type { Logger } from 'pino';
import { serveAssignedClusters, type Agent } from '../agent.ts';
import { ClusterClaim } from '../joining/cluster-claim.ts';
import { MemberConnection } from '../member/connection.ts';
import { readClusterUid } from '../member/probe.ts';
import type { ConnectionSettings } from '../serving/cluster-service.ts';
import { HubLink } from './hub-link.ts';
import { localCredentials, podNamespaceOf, type LocalCluster } from './local-credentials.ts';

export interface PullAgentOptions extends LocalCluster {
  id: string;
  config: AgentConfig;
  log: Logger;
}

const enrolAgainMs = 2000;
/** The retry interval while another hub has the cluster. It is long, as each try lists several kinds cluster-wide. */
const claimAgainMs = 30_000;
const checkClaimMs = 5000;

/**
 * Starts an agent for its local cluster. Throws if the hub refuses the agent at the start. An unreachable hub or a
 * later refusal is retried, since a hub that has lost its data may yet be restored.
 */
export async function startPullAgent({ id, config, log, ...local }: PullAgentOptions): Promise<Agent> {
  const credentials = await localCredentials(local, (error) =>
    log.warn(`Cannot read the cluster's credentials again: ${messageOf(error)}`),
  );
  const member = new MemberConnection(credentials);
  const clusterUid = await identify(member);
  const settings: ConnectionSettings = { credentials, clusterUid };
  const hub = new HubLink(config, clusterUid);
  const location = { namespaces: credentials.namespaces, podNamespace: await podNamespaceOf(local) };
  let session: { addressId: string; agent: Agent; claim: ClusterClaim } | undefined;
  /** The hub grants a take-over only once, so the grant is kept until the take-over succeeds. */
  let mayTakeOver = false;

  const endSession = async () => {
    const ending = session;
    session = undefined;
    await ending?.agent.stop();
  };

  /** Runs at the start, and whenever Redis is unreachable: to learn why, or that the cluster's keys have moved. */
  const enrol = async () => {
    const enrolment = await hub.enrol();
    const { address } = enrolment;
    mayTakeOver ||= enrolment.takeOver;
    if (enrolment.dataKeyId !== idOfKey(config.dataKey))
      throw new Fault(
        'Forbidden',
        `The dataKey in the config is not ${address.name}'s. Join it again for a new config.`,
      );
    if (address.id === session?.addressId) return;
    await endSession();
    const claim = new ClusterClaim(member, enrolment.hub, location);
    const refusal = await claim.make(mayTakeOver);
    mayTakeOver = false;
    if (refusal) log.warn(`Cannot claim the cluster, so another hub of this name would not be refused: ${refusal}`);
    const agent = serveAssignedClusters(await AgentStore.openThrough(() => hub.tunnel(), address, config.dataKey), {
      id,
      clusters: [address.name],
      log,
      settingsFor: ({ access }) => (access ? undefined : settings),
      onError: (error) => {
        log.debug(`Cannot reach Redis: ${messageOf(error)}`);
        enrolments.wake(enrolAgainMs);
      },
    });
    session = { addressId: address.id, agent, claim };
  };
  const tryAgain = (error: unknown) => {
    log.warn(messageOf(error));
    enrolments.wake(error instanceof Fault && error.code === 'Conflict' ? claimAgainMs : enrolAgainMs);
  };
  const enrolments: Loop = new Loop(() => enrol().catch(tryAgain), { onError: tryAgain });
  const checkClaim = async () => {
    const checked = session;
    // An unreachable cluster does not count as a lost claim. The heartbeat reports the outage.
    if (!(await checked?.claim.isLost().catch(() => false)) || checked !== session) return;
    await endSession();
    // An unjoin, or a join in push mode, deletes the Lease just before the hub drops this agent. A claim made in
    // between would be left behind, and would revoke the new push token. So enrol again only after a delay.
    enrolments.wake(enrolAgainMs);
  };
  const claimChecks = new Loop(checkClaim, { everyMs: checkClaimMs, onError: tryAgain });
  claimChecks.wake(checkClaimMs);

  const stop = async () => {
    const checks = claimChecks.stop();
    await enrolments.stop();
    await endSession();
    await Promise.all([hub.close(), member.close(), checks]);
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
