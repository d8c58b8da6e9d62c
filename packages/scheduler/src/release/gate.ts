import { protectAnnotation } from '@flotilla/core';
import type { Deletion, Member, Placement, Tombstone, Work } from '@flotilla/store';

/** One template on one cluster. */
export interface Situation {
  /** Those that name this cluster. Absent if the template has no binding. */
  placements: Placement[] | undefined;
  work: Work | undefined;
  /** Of the very template that the Work was made from. */
  deletion: Deletion | undefined;
  /** The cluster is being unjoined. */
  leaving: Member['leaving'];
  protected: boolean;
}

export type Verdict =
  | { action: 'write'; overwrite: boolean }
  | { action: 'tombstone'; tombstone: Tombstone }
  | { action: 'hold'; reason: string };

/** Stands between what is wanted and what is released. No Work is written or tombstoned but by its word. */
export function gate({ placements, work, deletion, leaving, protected: isProtected }: Situation): Verdict {
  if (work?.tombstone) return { action: 'hold', reason: 'the earlier copy is still being removed' };

  if (deletion ? deletion.orphan : leaving === 'orphan') {
    return {
      action: 'tombstone',
      tombstone: { keep: deletion ? 'it was deleted with --orphan' : 'the cluster was unjoined', unmark: true },
    };
  }
  const keep = (deletion?.protected ?? isProtected) ? `it is protected by ${protectAnnotation}` : undefined;
  const remove: Verdict = { action: 'tombstone', tombstone: { keep } };
  if (deletion ?? leaving) return remove;
  if (placements?.length === 0) return remove;
  const active = placements?.filter(({ orphanedAt }) => orphanedAt === undefined) ?? [];
  if (active.length === 0) return { action: 'hold', reason: 'the policy that put it there is gone' };
  return { action: 'write', overwrite: active.some(({ overwrite }) => overwrite) };
}
