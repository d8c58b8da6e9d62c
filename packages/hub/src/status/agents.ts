import { compareText, timestamp, type AgentPresence, type AgentStatus } from '@flotilla/core';
import type { HubStore, Member } from '@flotilla/store';

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/** The running agents, each with the clusters that it serves and its load. */
export async function listAgents(store: HubStore): Promise<AgentStatus[]> {
  await store.catalog.refresh();
  const members = store.catalog.current.all('members');

  /** @param possible The clusters that the agent may serve. What it reports of any other cluster is ignored. */
  const describe = async (agent: AgentPresence, mode: AgentStatus['mode'], possible: Member[]) => {
    const served = possible.filter(({ name }) => agent.serving.some((load) => load.name === name));
    const loads = agent.serving.filter(({ name }) => served.some((member) => member.name === name));
    const limitedTo = mode === 'pull' ? possible.map(({ name }) => name) : agent.clusters;
    return {
      name: agent.id,
      mode,
      startedAt: timestamp(agent.startedAt),
      limitedTo: limitedTo.length > 0 ? limitedTo : undefined,
      clusters: served.map(({ name }) => name).sort(compareText),
      load: {
        workers: sum(loads.map(({ workers }) => workers)),
        active: sum(loads.map(({ active }) => active)),
        pending: sum(await Promise.all(served.map((member) => store.member(member).unsettled()))),
        handled: sum(loads.map(({ handled }) => handled)),
        memoryBytes: agent.memoryBytes,
      },
    };
  };

  const pushMembers = members.filter(({ pull }) => !pull);
  const pushing = (await store.pushAgents()).map((agent) => describe(agent, 'push', pushMembers));
  const pulling = members
    .filter(({ pull }) => pull)
    .map(async (member) =>
      Promise.all((await store.member(member).agents()).map((agent) => describe(agent, 'pull', [member]))),
    );
  const all = await Promise.all([Promise.all(pushing), ...pulling]);
  return all.flat().sort((a, b) => compareText(a.name, b.name));
}
