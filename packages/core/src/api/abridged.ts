import type { FleetStatus, TargetStatus } from './status.ts';

/* How to read a status in which some targets stand for others. All of this also works on a whole status. */

type Counted = Pick<TargetStatus, 'cluster' | 'alike'>;

export function isAbridged({ targets }: { targets: readonly Counted[] }): boolean {
  return targets.some(({ alike }) => alike);
}

/** How many targets these are, with those that they stand for. */
export function countTargets(targets: readonly Pick<TargetStatus, 'alike'>[]): number {
  return targets.reduce((total, { alike }) => total + 1 + (alike?.count ?? 0), 0);
}

/** @param flags One for each of the status's `clusters`. */
export function clusterMask(flags: readonly boolean[]): string {
  const digits = new Uint8Array(Math.ceil(flags.length / 4));
  for (let at = 0; at < flags.length; at++) if (flags[at]) digits[at >> 2] = (digits[at >> 2] ?? 0) | (8 >> (at & 3));
  return Array.from(digits, (digit) => digit.toString(16)).join('');
}

/** The distinct clusters of these targets, and then those that they stand for. */
export function clustersOfTargets({ clusters }: Pick<FleetStatus, 'clusters'>, targets: readonly Counted[]): string[] {
  const union = targets.reduce((all, { alike }) => (alike ? all | BigInt(`0x${alike.mask}`) : all), 0n);
  const flags = union.toString(2).padStart(4 * Math.ceil(clusters.length / 4), '0');
  const unlisted = clusters.filter((_, at) => flags[at] === '1').map(({ name }) => name);
  return [...new Set([...targets.map(({ cluster }) => cluster), ...unlisted])];
}
