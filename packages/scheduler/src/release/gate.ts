import { protectAnnotation } from '@flotilla/core';
import type { Deletion, Placement, Tombstone, Work } from '@flotilla/store';

/** One template on one cluster. */
export interface Situation {
  /** Those that name this cluster. Absent if the template has no binding. */
  placements: Placement[] | undefined;
  work: Work | undefined;
  /** Of the very template that the Work was made from. */
  deletion: Deletion | undefined;
  /** The cluster is being unjoined with its objects. */
  purging: boolean;
  protected: boolean;
}

export type Verdict =
  | { action: 'write'; overwrite: boolean }
  | { action: 'tombstone'; tombstone: Tombstone }
  | { action: 'hold'; reason: string };

/** Stands between what is wanted and what is released. No Work is written or tombstoned but by its word. */
export function gate({ placements, work, deletion, purging, protected: isProtected }: Situation): Verdict {
  if (work?.tombstone) return { action: 'hold', reason: 'the earlier copy is still being removed' };

  const keep = (deletion?.protected ?? isProtected) ? `it is protected by ${protectAnnotation}` : undefined;
  const remove: Verdict = { action: 'tombstone', tombstone: { keep } };
  if (deletion || purging) return remove;
  if (placements?.length === 0) return remove;
  const active = placements?.filter(({ orphanedAt }) => orphanedAt === undefined) ?? [];
  if (active.length === 0) return { action: 'hold', reason: 'the policy that put it there is gone' };
  return { action: 'write', overwrite: active.some(({ overwrite }) => overwrite) };
}
