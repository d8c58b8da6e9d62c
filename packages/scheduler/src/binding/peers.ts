import { compareText, describeKey, stringAt, type ObjectKey, type PlacementRules, type Resource } from '@flotilla/core';
import type { Binding } from '@flotilla/store';
import type { Context } from '../context.ts';

type Relation = 'affinity' | 'antiAffinity';

/** A template's workload groups, each with the index term that finds the bindings of the group's members. */
export function workloadGroupsOf(rules: PlacementRules | null | undefined, template: Resource) {
  return (['affinity', 'antiAffinity'] satisfies Relation[]).flatMap((relation) => {
    const key = rules?.workloadAffinity?.[relation]?.groupByLabelKey;
    const value = key && stringAt(template, 'metadata', 'labels', key);
    if (value === undefined) return [];
    const label = `${key}=${value}`;
    return { relation, label, term: `group ${relation} ${template.metadata.namespace ?? ''} ${label}` };
  });
}

export function isGroupTerm(term: string): boolean {
  return term.startsWith('group ');
}

/** Only settled peers pin an affinity group. If a peer that is stuck did too, no member could ever move first. */
function isSettled({ placements }: Binding): boolean {
  return placements.every(({ unplaceable, stranded }) => unplaceable === undefined && stranded === undefined);
}

const clustersOf = ({ placements }: Binding) => placements.flatMap(({ targets }) => targets.map((one) => one.cluster));

/** The parts of a binding that affect the placement of its peers. */
export function peerStateOf(binding: Binding) {
  const groups = binding.watches?.filter(isGroupTerm) ?? [];
  return { groups, clusters: groups.length > 0 ? clustersOf(binding) : [], isSettled: isSettled(binding) };
}

/** The clusters that a template's workload groups rule out, each with the reason. */
export function excludedByPeers(
  { reader, fleet }: Context,
  key: ObjectKey,
  rules: PlacementRules,
  template: Resource,
): Map<string, string> {
  const excluded = new Map<string, string>();
  for (const { relation, label, term } of workloadGroupsOf(rules, template)) {
    // Sorted, so that the peer named in a reason does not depend on the order of writes.
    const peers = reader.find('bindings', 'watches', term).sort((a, b) => compareText(b.template, a.template));
    for (const peer of peers) {
      const has = new Set(clustersOf(peer));
      if (peer.template === key || has.size === 0) continue;
      const name = describeKey(peer.template);
      if (relation === 'antiAffinity') {
        for (const cluster of has) excluded.set(cluster, `${name}, of its anti-affinity group ${label}, is there`);
      } else if (isSettled(peer)) {
        for (const member of fleet.members.filter((other) => !has.has(other.name)))
          excluded.set(member.name, `${name}, of its affinity group ${label}, is not there`);
      }
    }
  }
  return excluded;
}
