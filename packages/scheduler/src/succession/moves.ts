import { compareText } from '@flotilla/core';
import type { Placement, Target, Work } from '@flotilla/store';
import { isApplied, isProven, mayBeWorking } from '../works/health.ts';

/** A cluster that gives up its copy of a template, or some of its replicas. */
export interface Move {
  own: Work;
  placements: readonly Placement[];
  /** The Works of the template or variant before this decision. `now` adds what the decision has released so far. */
  before: ReadonlyMap<string, Work>;
  now: (cluster: string) => Work | undefined;
  /** Under a rollout, an earlier stage may have given the successor its copy long before this cluster's turn. */
  isStaged: boolean;
}

function lacks({ replicas = 0 }: Target, work: Work | undefined): boolean {
  return !work || work.tombstone !== undefined || replicas > (work.share ?? Infinity);
}

/**
 * The clusters that should take over and have not yet. A working copy waits until its successors are healthy. Any other
 * copy waits only until they are applied.
 */
export function awaitedSuccessors({ own, placements, before, now, isStaged }: Move): string[] | undefined {
  if (!own.everApplied) return undefined;
  const targets = placements
    .flatMap((placement) => (placement.orphanedAt === undefined ? placement.targets : []))
    .filter(({ cluster }) => cluster !== own.cluster);
  const hasTakenOver = (target: Target) => {
    const work = now(target.cluster);
    return work !== undefined && !lacks(target, work) && (mayBeWorking(own) ? isProven(work) : isApplied(work));
  };
  // A user may move in two steps: first add the new cluster, then remove the old one.
  const countsNewcomers = isStaged || !targets.some(hasTakenOver);
  const gains = (target: Target) => {
    const work = before.get(target.cluster);
    const isNewcomer = work !== undefined && !work.everHealthy && work.createdAt > own.createdAt;
    return lacks(target, work) || own.successors?.includes(target.cluster) || (countsNewcomers && isNewcomer);
  };
  const awaited = targets.filter((target) => gains(target) && !hasTakenOver(target)).map(({ cluster }) => cluster);
  return awaited.length > 0 ? [...new Set(awaited)].sort(compareText) : undefined;
}
