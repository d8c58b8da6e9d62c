import { count, describeRef, groupRemovals, someOf, timestamp } from '@flotilla/core';
import type { ObjectRemoval, HeldRemovals } from '@flotilla/core';
import { table } from './print.ts';

const maxWithoutData = 50;

/** Each object with the clusters that it leaves. Data-bearing objects come first, and none of them is left out. */
export function removalLines(removals: readonly ObjectRemoval[], heading = 'WOULD LEAVE'): string[] {
  const rows = groupRemovals(removals).flatMap(({ dataBearing, clusters, objects }) =>
    objects.map((object) => ({
      dataBearing,
      cells: [describeRef(object), dataBearing ? clusters.join(', ') : someOf(clusters, 10)],
    })),
  );
  const shown = rows.slice(0, rows.filter(({ dataBearing }) => dataBearing).length + maxWithoutData);
  const rest = rows.length - shown.length;
  return [
    ...table([
      ['OBJECT', heading, ''],
      ...shown.map(({ dataBearing, cells }) => [...cells, dataBearing ? 'with all its data' : '']),
    ]),
    ...(rest > 0 ? [`and ${count(rest, 'more object')}; -o json shows all`] : []),
  ].map((line) => `  ${line}`);
}

export function describeHold({ removals, reasons }: HeldRemovals): string {
  return `${count(removals.length, 'removal')}, because ${someOf(reasons)}`;
}

export function holdNotice(hold: HeldRemovals): string {
  return `Held by the deletion brake since ${timestamp(hold.since)}: ${describeHold(hold)}. See flotilla holds list.`;
}

/** A hold with its objects, and the clusters that each would leave. */
export function holdLines(hold: HeldRemovals): string[] {
  return [`Hold ${hold.id}, since ${timestamp(hold.since)}: ${describeHold(hold)}`, ...removalLines(hold.removals)];
}
