import { groupKindOf, isBuiltInGroup, kindKey, strategyOf, type GroupKind } from '@flotilla/core';
import type { Placement } from '@flotilla/store';
import { prerequisitesOf } from '../claiming/prerequisites.ts';
import { failsOverWhenDown } from '../failover/causes.ts';
import { workloadGroupsOf } from './peers.ts';
import type { Subject } from './subject.ts';

/** The events that make a binding be decided again. A binding can also watch an object's key or a workload group. */
export const watched = {
  /** Any change of a cluster, its readiness included. */
  fleet: 'fleet',
  /** The members' free capacity. */
  room: 'room',
  /** Reports on the template's own Works. */
  health: 'health',
  /** The removal of any Work, or a change of any template's claiming policy. */
  siblings: 'siblings',
  /** The kinds that the members serve. */
  kinds: 'kinds',
  definitionOf: (kind: GroupKind) => `definition ${kindKey(kind)}`,
};

/** What could change these placements, besides the template, its policies and the clusters that they match. */
export function watchesOf(
  { key, body, workload }: Subject,
  placements: readonly Placement[],
  isLagging: boolean,
): string[] {
  const kind = groupKindOf(body);
  const watches = placements.flatMap(({ terms, unplaceable, stranded, departures, orphanedAt }) => {
    const groups = workloadGroupsOf(terms.placement, body).map(({ term }) => term);
    if (orphanedAt !== undefined) return groups;
    const isStuck = unplaceable !== undefined || stranded !== undefined;
    const followsHealth = departures !== undefined || Boolean(terms.failover?.application);
    const mayDivide = strategyOf(terms.placement ?? {}) !== 'Duplicated' && !isBuiltInGroup(kind.group);
    return [
      ...groups,
      ...prerequisitesOf(terms, key).flat(),
      ...(isStuck || isLagging || followsHealth || failsOverWhenDown(terms) ? [watched.fleet] : []),
      ...(isStuck ? [watched.room] : []),
      ...(followsHealth ? [watched.health] : []),
      ...(departures && !workload ? [watched.siblings] : []),
      ...(mayDivide ? [watched.kinds, watched.definitionOf(kind)] : []),
    ];
  });
  return [...new Set(watches)];
}
