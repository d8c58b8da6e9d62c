import { protectAnnotation } from '@flotilla/core';
import type { Binding, Deletion, Tombstone, Work } from '@flotilla/store';

/** One template on one cluster. */
export interface Situation {
  binding: Binding | undefined;
  /** The binding names this cluster. */
  wanted: boolean;
  work: Work | undefined;
  /** Of the very template that the Work was made from. */
  deletion: Deletion | undefined;
  /** The cluster is being unjoined with its objects. */
  purging: boolean;
  protected: boolean;
}

export type Verdict =
  { action: 'write' } | { action: 'tombstone'; tombstone: Tombstone } | { action: 'hold'; reason: string };

/** Stands between what is wanted and what is released. No Work is written or tombstoned but by its word. */
export function gate({ binding, wanted, work, deletion, purging, protected: isProtected }: Situation): Verdict {
  if (work?.tombstone) return { action: 'hold', reason: 'the earlier copy is still being removed' };

  const keep = (deletion?.protected ?? isProtected) ? `it is protected by ${protectAnnotation}` : undefined;
  const remove: Verdict = { action: 'tombstone', tombstone: { keep } };
  if (deletion || purging) return remove;
  if (!binding || binding.state === 'Orphaned') return { action: 'hold', reason: 'no policy claims it' };
  return wanted ? { action: 'write' } : remove;
}
