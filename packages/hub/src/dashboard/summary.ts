import { compareStandings, compareText, emptyCell, keyOf, refOfKey } from '@flotilla/core';
import type { FleetRow, FleetSummary, RolloutSummary } from '@flotilla/core';
import { summaryOf } from '@flotilla/scheduler';
import type { Reader } from '@flotilla/store';
import { reaches, type Caller } from '../access/caller.ts';
import { concerns, statusFor } from '../access/selecting.ts';
import { listHolds } from '../safety/holds.ts';
import type { Digest, Digests } from './digests.ts';

const mostTroubles = 100;

/** For each cluster, the worse of two cells. */
function worseOf(left: string, right: string): string {
  if (left === right) return left;
  return Array.from(left, (cell, index) => (cell < right.charAt(index) ? cell : right.charAt(index))).join('');
}

function rowsOf(digests: readonly Digest[]): FleetRow[] {
  const rows = new Map<string, FleetRow>();
  for (const { groups, cells } of digests) {
    for (const group of groups) {
      const id = `${group.kind}/${group.name}`;
      const row = rows.get(id) ?? { ...group, objects: 0, cells };
      rows.set(id, { ...row, objects: row.objects + 1, cells: worseOf(row.cells, cells) });
    }
  }
  return [...rows].sort(([a], [b]) => compareText(a, b)).map(([, row]) => row);
}

function rolloutsOf(reader: Reader, caller: Caller): RolloutSummary[] {
  const known = reader.all('rollouts').filter(({ policy }) => {
    const object = reader.get('objects', policy);
    return object && concerns(reader, caller, object);
  });
  return known.sort((a, b) => compareText(a.policy, b.policy)).map(summaryOf);
}

export function fleetSummary(reader: Reader, caller: Caller, digests: Digests): FleetSummary {
  const isPresent = ({ key, cells }: Digest) => reader.get('objects', key) ?? cells.replaceAll(emptyCell, '');
  const own = digests.of(reader).filter((digest) => reaches(caller, refOfKey(digest.key)) && isPresent(digest));
  const troubles = own
    .flatMap((digest) => digest.troubles)
    .sort(
      (a, b) =>
        compareStandings(a.standing, b.standing) ||
        b.clusters.count - a.clusters.count ||
        compareText(keyOf(a.object), keyOf(b.object)),
    );
  const { clusters, suspensions = [] } = statusFor(reader, caller, { objects: [] });
  return {
    clusters: clusters.map((cluster) => (cluster.ready === 'True' ? { ...cluster, message: '' } : cluster)),
    rows: rowsOf(own),
    troubles: { count: troubles.length, some: troubles.slice(0, mostTroubles) },
    rollouts: rolloutsOf(reader, caller),
    heldRemovals: listHolds(reader, caller).holds.reduce((total, { removals }) => total + removals.length, 0),
    suspensions,
  };
}
