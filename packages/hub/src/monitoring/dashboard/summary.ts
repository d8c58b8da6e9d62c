import { compareDisplayStates, compareText, emptyCell, keyOf, refOfKey } from '@flotilla/core';
import type { FleetRow, FleetSummary, RolloutSummary, Trouble } from '@flotilla/core';
import { summaryOf } from '@flotilla/scheduler';
import type { Reader } from '@flotilla/store';
import { reaches, type Caller } from '../../access/caller.ts';
import { concerns, statusFor } from '../../access/selecting.ts';
import { listHolds } from '../../brake/holds.ts';
import type { TemplateState, TemplateStateCache } from './template-states.ts';

const maxTroubles = 100;

/** For each cluster, the worse of two cells. Worse states have lower characters. */
function worseOf(left: string, right: string): string {
  if (left === right) return left;
  return Array.from(left, (cell, index) => (cell < right.charAt(index) ? cell : right.charAt(index))).join('');
}

function rowsOf(templates: readonly TemplateState[]): FleetRow[] {
  const rows = new Map<string, FleetRow>();
  for (const { groups, cells } of templates) {
    for (const group of groups) {
      const id = `${group.kind}/${group.name}`;
      const row = rows.get(id) ?? { ...group, objects: 0, cells };
      rows.set(id, { ...row, objects: row.objects + 1, cells: worseOf(row.cells, cells) });
    }
  }
  return [...rows].sort(([a], [b]) => compareText(a, b)).map(([, row]) => row);
}

function worstFirst(a: Trouble, b: Trouble): number {
  return (
    compareDisplayStates(a.standing, b.standing) ||
    b.clusters.count - a.clusters.count ||
    compareText(keyOf(a.object), keyOf(b.object))
  );
}

/**
 * Takes every object's first reason before any object's second. An object can have a different reason on each cluster,
 * as when the reason names a pod, and must not crowd out the other objects.
 */
function worstTroubles(templates: readonly TemplateState[]): FleetSummary['troubles'] {
  const all = templates
    .flatMap(({ troubles }) => troubles.toSorted(worstFirst).map((trouble, rank) => ({ trouble, rank })))
    .sort((a, b) => a.rank - b.rank || worstFirst(a.trouble, b.trouble));
  const some = all.slice(0, maxTroubles).map(({ trouble }) => trouble);
  return { count: all.length, some: some.sort(worstFirst) };
}

/** Marks the applications that have a template or policy outside the caller's namespaces. */
function markShared(reader: Reader, caller: Caller, templates: readonly TemplateState[], rows: FleetRow[]): FleetRow[] {
  if (!caller.namespaces) return rows;
  const isForeign = ({ key }: { key: string }) => !reaches(caller, refOfKey(key));
  const foreignGroups = templates.filter(isForeign).flatMap(({ groups }) => groups);
  const foreign = new Set(foreignGroups.flatMap(({ kind, name }) => (kind === 'application' ? name : [])));
  const isShared = ({ kind, name }: FleetRow) =>
    kind === 'application' && (foreign.has(name) || reader.find('objects', 'application', name).some(isForeign));
  return rows.map((row) => (isShared(row) ? { ...row, shared: true } : row));
}

function rolloutsOf(reader: Reader, caller: Caller): RolloutSummary[] {
  const known = reader.all('rollouts').filter(({ policy }) => {
    const object = reader.get('objects', policy);
    return object && concerns(reader, caller, object);
  });
  return known.sort((a, b) => compareText(a.policy, b.policy)).map(summaryOf);
}

export function fleetSummary(reader: Reader, caller: Caller, cache: TemplateStateCache): FleetSummary {
  const isPresent = ({ key, cells }: TemplateState) => reader.get('objects', key) ?? cells.replaceAll(emptyCell, '');
  const present = cache.of(reader).filter(isPresent);
  const own = present.filter(({ key }) => reaches(caller, refOfKey(key)));
  const { clusters, suspensions = [] } = statusFor(reader, caller, { objects: [] });
  return {
    clusters: clusters.map((cluster) => (cluster.ready === 'True' ? { ...cluster, message: '' } : cluster)),
    rows: markShared(reader, caller, present, rowsOf(own)),
    troubles: worstTroubles(own),
    rollouts: rolloutsOf(reader, caller),
    heldRemovals: listHolds(reader, caller).holds.reduce((total, { removals }) => total + removals.length, 0),
    suspensions,
  };
}
