import { count, describeRef, grouped, someOf, timestamp, type HeldRemovals } from '@flotilla/core';
import { table } from './print.ts';

const mostObjects = 50;

export function describeHold({ removals, reasons }: HeldRemovals): string {
  return `${count(removals.length, 'removal')}, because ${someOf(reasons)}`;
}

export function holdNotice(hold: HeldRemovals): string {
  return `Held by the deletion brake since ${timestamp(hold.since)}: ${describeHold(hold)}. See flotilla holds list.`;
}

/** A hold with its objects, and the clusters that each would leave. */
export function holdLines(hold: HeldRemovals): string[] {
  const byObject = grouped(hold.removals, describeRef);
  const rows = [...byObject].slice(0, mostObjects).map(([object, removals]) => {
    const names = removals.map(({ cluster }) => cluster);
    return [object, someOf(names, 10)];
  });
  const rest = byObject.size - rows.length;
  return [
    `Hold ${hold.id}, since ${timestamp(hold.since)}: ${describeHold(hold)}`,
    ...table([['OBJECT', 'WOULD LEAVE'], ...rows]).map((line) => `  ${line}`),
    ...(rest > 0 ? [`  and ${count(rest, 'more object')}; -o json shows all`] : []),
  ];
}
