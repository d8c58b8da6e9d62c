import { compareText } from '@flotilla/core';
import type { Placement, Target, Work } from '@flotilla/store';
import { isApplied, isProven, mayBeWorking } from '../works/health.ts';

/** One cluster gives up its copy of a template, or some of its replicas. */
export interface Move {
  own: Work;
  placements: readonly Placement[];
  /** The template's Works by cluster, before this decision and with what it has released so far. */
  before: ReadonlyMap<string, Work>;
  now: ReadonlyMap<string, Work>;
  /** A rollout's stage may have given a cluster its copy long before this one's turn. */
  isStaged: boolean;
}

function lacks({ replicas = 0 }: Target, work: Work | undefined): boolean {
  return !work || work.tombstone !== undefined || replicas > (work.share ?? Infinity);
}

/**
 * The clusters that are to take over, and have not yet. A copy that works waits until they work too. One that does not
 * work waits only until they are applied.
 */
export function awaitedSuccessors({ own, placements, before, now, isStaged }: Move): string[] | undefined {
  if (!own.everApplied) return undefined;
  const targets = placements
    .flatMap((placement) => (placement.orphanedAt === undefined ? placement.targets : []))
    .filter(({ cluster }) => cluster !== own.cluster);
  const hasTakenOver = (target: Target) => {
    const work = now.get(target.cluster);
    return work !== undefined && !lacks(target, work) && (mayBeWorking(own) ? isProven(work) : isApplied(work));
  };
  // A move may be made in two steps: first add the new cluster, then take away the old one.
  const countsNewcomers = isStaged || !targets.some(hasTakenOver);
  const gains = (target: Target) => {
    const work = before.get(target.cluster);
    const isNewcomer = work !== undefined && !work.everHealthy && work.createdAt > own.createdAt;
    return lacks(target, work) || own.successors?.includes(target.cluster) || (countsNewcomers && isNewcomer);
  };
  const awaited = targets.filter((target) => gains(target) && !hasTakenOver(target)).map(({ cluster }) => cluster);
  return awaited.length > 0 ? [...new Set(awaited)].sort(compareText) : undefined;
}
