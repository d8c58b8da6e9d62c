import { hash } from 'node:crypto';
import { compareText, type AgentPresence } from '@flotilla/core';

const tieBreaker = (agent: string, cluster: string) => hash('sha1', `${agent} ${cluster}`);

/**
 * Assigns each cluster to the least loaded agent that may serve it, with ties broken by a hash. Every agent computes
 * this alone and gets the same answer. While they briefly differ, the lease decides.
 */
export function assign(clusters: readonly string[], agents: readonly AgentPresence[]): Map<string, string> {
  const load = new Map(agents.map(({ id }) => [id, 0]));
  const eligibleFor = (cluster: string) =>
    agents.filter((agent) => agent.clusters.length === 0 || agent.clusters.includes(cluster)).map(({ id }) => id);
  const loadOf = (id: string) => load.get(id) ?? 0;

  const assignment = new Map<string, string>();
  const fewestChoicesFirst = clusters
    .map((cluster) => ({ cluster, eligible: eligibleFor(cluster) }))
    .sort((a, b) => a.eligible.length - b.eligible.length || compareText(a.cluster, b.cluster));
  for (const { cluster, eligible } of fewestChoicesFirst) {
    const [chosen] = eligible.sort(
      (a, b) => loadOf(a) - loadOf(b) || compareText(tieBreaker(a, cluster), tieBreaker(b, cluster)),
    );
    if (chosen === undefined) continue;
    assignment.set(cluster, chosen);
    load.set(chosen, loadOf(chosen) + 1);
  }
  return assignment;
}
