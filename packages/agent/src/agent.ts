import { Limiter, Loop, messageOf, PollSchedule, type AgentPresence, type Load } from '@flotilla/core';
import { Admission, AgentStore, parseAddress, type MemberConfig, type StoreOptions } from '@flotilla/store';
import type { Logger } from 'pino';
import { InFlight } from './queue/in-flight.ts';
import { assign } from './serving/assignment.ts';
import { ClusterService, type ConnectionSettings } from './serving/cluster-service.ts';

interface AgentIdentity extends Pick<AgentPresence, 'id' | 'clusters'> {
  log: Logger;
}

export type AgentOptions = StoreOptions & AgentIdentity;

interface ServeOptions extends AgentIdentity {
  /** How to connect to a cluster with this config. Undefined if this agent must not serve the cluster. */
  settingsFor(config: MemberConfig): ConnectionSettings | undefined;
  onError(error: unknown): void;
}

export interface Agent {
  /** Whether the agent's last check-in reached Redis. */
  isConnected(): boolean;
  stop(): Promise<void>;
}

const checkInMs = { usual: 500, longest: 1000 };
/** However large the fleet, a lease is renewed several times before it expires. */
const renewMs = { usual: 1000, longest: 2500 };
const startedAtOnce = 25;
/** An edit to thousands of clusters must leave time for leases and requests between its pieces. */
const tasksPerTurn = 16;

function totalLoad(services: Iterable<ClusterService>): Load {
  const total = { workers: 0, active: 0, handled: 0 };
  for (const { load } of services) {
    total.workers += load.workers;
    total.active += load.active;
    total.handled += load.handled;
  }
  return total;
}

/** Starts an agent for push clusters, which it reaches with the credentials that the hub stores. */
export async function startAgent({ id, clusters, log, ...storeOptions }: AgentOptions): Promise<Agent> {
  return serveAssignedClusters(await AgentStore.open(storeOptions), {
    id,
    clusters,
    log,
    settingsFor: ({ access }) => access && { credentials: access },
    onError: (error) => log.warn(`Cannot reach Redis: ${messageOf(error)}`),
  });
}

/** Serves the clusters that `assign` gives this agent, and takes over from agents that are gone. */
export function serveAssignedClusters(store: AgentStore, options: ServeOptions): Agent {
  const { id, clusters, log } = options;
  const startedAt = Date.now();
  const shared = {
    id,
    pace: new PollSchedule(),
    inFlight: new InFlight(),
    limiter: new Limiter(tasksPerTurn),
    admission: new Admission(),
  };
  let isConnected = false;
  let assigned: ReadonlySet<string> = new Set();
  const services = new Map<string, ClusterService>();
  const stoppingServices = new Map<string, Promise<unknown>>();
  /** Also those that wait for their turn to stop, since they work until then. */
  const leaseHolders = new Set<ClusterService>();

  const serve = async (address: string) => {
    const member = parseAddress(address);
    try {
      const side = await store.acquire(member, id);
      if (!side) return;
      const config = await side.renew();
      const settings = options.settingsFor(config);
      if (!settings) return await side.release();
      const clusterLog = log.child({ cluster: member.name });
      const service = new ClusterService(side, config, settings, shared, clusterLog);
      services.set(address, service);
      leaseHolders.add(service);
      clusterLog.info('Serving the cluster');
    } catch (error) {
      log.warn({ cluster: member.name }, `Cannot serve: ${messageOf(error)}`);
    }
  };

  /**
   * Thousands of TLS handshakes at once would all time out. A batch needs several replies from Redis, which queue behind
   * the work of earlier batches, so the clusters start as fast as this process can take them.
   */
  const startServing = async () => {
    const isUnserved = (address: string) =>
      assigned.has(address) && !services.has(address) && !stoppingServices.has(address);
    const unserved = [...assigned].filter(isUnserved);
    while (unserved.length > 0 && isConnected)
      await Promise.all(unserved.splice(0, startedAtOnce).filter(isUnserved).map(serve));
  };

  const stopServing = (address: string, service: ClusterService) => {
    services.delete(address);
    const stopped = shared.limiter
      .pass()
      .then(() => {
        leaseHolders.delete(service);
        return service.stop();
      })
      .finally(() => stoppingServices.delete(address));
    stoppingServices.set(address, stopped);
  };

  const checkIn = async () => {
    const self = {
      id,
      clusters,
      startedAt,
      memoryBytes: process.memoryUsage.rss(),
      load: totalLoad(services.values()),
    };
    await store.checkIn(self);
    isConnected = true;
    sharing.wake();
  };

  const followShare = async () => {
    assigned = await store.shareOf(id, (addresses, agents, last) => assign(addresses, agents, last, Date.now()));
    for (const [address, service] of services)
      if (service.stopping || !assigned.has(address)) stopServing(address, service);
    shared.pace.clusters = assigned.size;
    if (services.size < assigned.size) starts.wake();
  };

  const onError = (error: unknown) => {
    isConnected = false;
    options.onError(error);
  };
  // Nothing may hold up the check-ins, or the other agents would take this one for gone.
  const sharing = new Loop(followShare, { onError });
  const starts = new Loop(startServing, { onError });
  const checkIns = new Loop(checkIn, {
    everyMs: () => shared.pace.untilNext(checkInMs.usual, checkInMs.longest),
    onError,
  });
  const renewals = new Loop(async () => leaseHolders.forEach((service) => service.renewLease()), {
    everyMs: () => shared.pace.untilNext(renewMs.usual, renewMs.longest),
    onError,
  });
  checkIns.wake();
  renewals.wake();

  return {
    isConnected: () => isConnected,
    stop: async () => {
      await checkIns.stop();
      await sharing.stop();
      assigned = new Set();
      await starts.stop();
      for (const [address, service] of services) stopServing(address, service);
      await Promise.all(stoppingServices.values());
      await renewals.stop();
      await store.checkOut(id).catch((error: unknown) => log.debug(`Cannot check out: ${messageOf(error)}`));
      store.close();
    },
  };
}
