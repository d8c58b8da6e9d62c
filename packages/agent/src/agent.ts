import { Loop, messageOf } from '@flotilla/core';
import { AgentStore, formatAddress, type AgentPresence, type MemberAddress, type StoreOptions } from '@flotilla/store';
import type { Logger } from 'pino';
import { assign } from './serving/assignment.ts';
import { ClusterService } from './serving/cluster-service.ts';

export interface AgentOptions extends StoreOptions, AgentPresence {
  log: Logger;
}

export interface Agent {
  stop(): Promise<void>;
}

const checkInMs = 500;

/** Serves this agent's share of the clusters, and takes over from agents that are gone. */
export async function startAgent({ id, clusters, log, ...storeOptions }: AgentOptions): Promise<Agent> {
  const store = await AgentStore.open(storeOptions);
  const services = new Map<string, ClusterService>();
  const windingDown = new Map<string, Promise<unknown>>();

  const serve = async (member: MemberAddress) => {
    const side = await store.acquire(member, id);
    if (!side) return;
    const clusterLog = log.child({ cluster: member.name });
    services.set(formatAddress(member), new ClusterService(side, await side.renew(), id, clusterLog));
    clusterLog.info('Serving the cluster');
  };

  const leave = (address: string, service: ClusterService) => {
    services.delete(address);
    windingDown.set(
      address,
      service.stop().finally(() => windingDown.delete(address)),
    );
  };

  const checkIn = async () => {
    const { agents, members } = await store.checkIn({ id, clusters });
    const assignment = assign(
      members.map(({ name }) => name),
      agents,
    );
    const mine = new Map(
      members.filter(({ name }) => assignment.get(name) === id).map((member) => [formatAddress(member), member]),
    );
    for (const [address, service] of services) if (service.stopping || !mine.has(address)) leave(address, service);
    for (const [address, member] of mine) {
      if (services.has(address) || windingDown.has(address)) continue;
      await serve(member).catch((error: unknown) =>
        log.warn({ cluster: member.name }, `Cannot serve: ${messageOf(error)}`),
      );
    }
  };

  const loop = new Loop(checkIn, {
    everyMs: checkInMs,
    onError: (error) => log.warn(`Cannot reach Redis: ${messageOf(error)}`),
  });
  loop.wake();

  return {
    stop: async () => {
      await loop.stop();
      for (const [address, service] of services) leave(address, service);
      await Promise.all(windingDown.values());
      await store.checkOut(id).catch((error: unknown) => log.debug(`Cannot check out: ${messageOf(error)}`));
      store.close();
    },
  };
}
