import { compareText, timestamp, totalDepth, type AgentPresence, type AgentStatus } from '@flotilla/core';
import type { HubStore, Member } from '@flotilla/store';
import { readiness } from './readiness.ts';

/** The running agents, each with the clusters that it serves and its load. */
export async function listAgents(store: HubStore): Promise<AgentStatus[]> {
  await store.catalog.refresh();
  const depths = await store.queueDepths.read();
  const reader = store.catalog.current;
  const members = reader.all('members');

  /** @param possible The clusters that the agent may serve. It serves those whose heartbeat names it. */
  const describe = (agent: AgentPresence, mode: AgentStatus['mode'], possible: Member[]) => {
    const served = possible.filter(({ name }) => readiness(reader, name).agent === agent.id);
    const limitedTo = mode === 'pull' ? possible.map(({ name }) => name) : agent.clusters;
    const queue = totalDepth(served.map(({ name }) => depths.get(name)));
    return {
      name: agent.id,
      mode,
      startedAt: timestamp(agent.startedAt),
      limitedTo: limitedTo.length > 0 ? limitedTo : undefined,
      clusters: served.map(({ name }) => name).sort(compareText),
      load: {
        workers: agent.load.workers,
        active: agent.load.active,
        pending: queue.works + queue.jobs.delayed,
        handled: agent.load.handled,
        memoryBytes: agent.memoryBytes,
      },
      queue,
    };
  };

  const pushMembers = members.filter(({ pull }) => !pull);
  const pushing = (await store.pushAgents()).map((agent) => describe(agent, 'push', pushMembers));
  const pulling = members
    .filter(({ pull }) => pull)
    .map(async (member) => (await store.member(member).agents()).map((agent) => describe(agent, 'pull', [member])));
  const all = [pushing, ...(await Promise.all(pulling))];
  return all.flat().sort((a, b) => compareText(a.name, b.name));
}
