import type { Deletion, Work } from '@flotilla/store';
import { isPrune } from '../intent/deletions.ts';
import type { Intent } from '../intent/intent.ts';
import type { Removal } from '../succession/removal-order.ts';

/**
 * The removal, if it is to follow the writes of its change: a prune, what a Helm upgrade drops, or a copy that its
 * policy no longer wants. A delete by name, a failover and an unjoin do not, nor does one that leaves the object be.
 */
export function orderedRemoval(
  { cause, tombstone, departure, brake }: Extract<Intent, { action: 'remove' }>,
  work: Work,
  deletions: readonly Deletion[],
): Removal | undefined {
  if (work.tombstone ?? tombstone.keep ?? work.options.strategy === 'ReadOnly') return undefined;
  const deletion = deletions.find(({ templateUid }) => templateUid === work.templateUid);
  const isPruned = cause === 'deleted' && deletion !== undefined && isPrune(deletion);
  // The brake has no say over a dependency whose workloads have let go of it, and that has waited for them already.
  const isDropped = cause === 'dropped' && !departure && brake !== undefined;
  return isPruned || isDropped ? { cluster: work.cluster, template: work.template, isPruned } : undefined;
}
