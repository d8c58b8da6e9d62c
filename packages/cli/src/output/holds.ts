import { count, someOf, timestamp, type HeldRemovals } from '@flotilla/core';
import { removalLines } from './removals.ts';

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
