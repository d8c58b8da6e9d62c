import type { Violation } from './order.ts';

/** By cluster: the API server's own count of the writes that it received, including refused ones. */
export type WriteCounts = ReadonlyMap<string, number>;

export function idleWrites(before: WriteCounts, after: WriteCounts): Violation[] {
  return [...after].flatMap(([cluster, count]) => {
    const writes = count - (before.get(cluster) ?? 0);
    return writes === 0 ? [] : [{ message: `${cluster} was sent writes while at rest: ${writes}`, log: [] }];
  });
}
