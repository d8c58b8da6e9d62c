import { Loop, messageOf, PollSchedule, type AgentPresence } from '@flotilla/core';
import {
  AgentStore,
  formatAddress,
  parseAddress,
  type MemberAddress,
  type MemberConfig,
  type StoreOptions,
} from '@flotilla/store';
import type { Logger } from 'pino';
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

const checkInMs = { usual: 500, longest: 2500 };
const startedAtOnce = 25;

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
  const shared = { id, pace: new PollSchedule(), inFlight: { count: 0 } };
  let isConnected = false;
  const services = new Map<string, ClusterService>();
  const stoppingServices = new Map<string, Promise<unknown>>();

  const serve = async (member: MemberAddress) => {
    const side = await store.acquire(member, id);
    if (!side) return;
    const config = await side.renew();
    const settings = options.settingsFor(config);
    if (!settings) return side.release();
    const clusterLog = log.child({ cluster: member.name });
    services.set(formatAddress(member), new ClusterService(side, config, settings, shared, clusterLog));
    clusterLog.info('Serving the cluster');
  };

  const warnAbout = (member: MemberAddress) => (error: unknown) =>
    log.warn({ cluster: member.name }, `Cannot serve: ${messageOf(error)}`);

  /** Starts a few clusters at a time, since a thousand TLS handshakes at once would all time out. */
  const startServing = async (members: MemberAddress[]) => {
    const enough = services.size + startedAtOnce;
    while (members.length > 0 && services.size < enough) {
      await Promise.all(members.splice(0, startedAtOnce).map((member) => serve(member).catch(warnAbout(member))));
    }
    if (members.length > 0) loop.wake(100);
  };

  const stopServing = (address: string, service: ClusterService) => {
    services.delete(address);
    const stopped = service.stop().finally(() => stoppingServices.delete(address));
    stoppingServices.set(address, stopped);
  };

  const checkIn = async () => {
    const serving = [...services].map(([address, { load }]) => ({ name: parseAddress(address).name, ...load }));
    const memoryBytes = process.memoryUsage.rss();
    const { agents, members } = await store.checkIn({ id, clusters, startedAt, memoryBytes, serving });
    isConnected = true;
    const names = members.map(({ name }) => name);
    const assignment = assign(names, agents);
    const assigned = new Map(
      members.filter(({ name }) => assignment.get(name) === id).map((member) => [formatAddress(member), member]),
    );
    for (const [address, service] of services)
      if (service.stopping || !assigned.has(address)) stopServing(address, service);
    shared.pace.clusters = assigned.size;
    const unserved = [...assigned].filter(([address]) => !services.has(address) && !stoppingServices.has(address));
    await startServing(unserved.map(([, member]) => member));
  };

  const loop = new Loop(checkIn, {
    everyMs: () => shared.pace.untilNext(checkInMs.usual, checkInMs.longest),
    onError: (error) => {
      isConnected = false;
      options.onError(error);
    },
  });
  loop.wake();

  return {
    isConnected: () => isConnected,
    stop: async () => {
      await loop.stop();
      for (const [address, service] of services) stopServing(address, service);
      await Promise.all(stoppingServices.values());
      await store.checkOut(id).catch((error: unknown) => log.debug(`Cannot check out: ${messageOf(error)}`));
      store.close();
    },
  };
}
