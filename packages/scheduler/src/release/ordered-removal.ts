import type { Deletion, Work } from '@flotilla/store';
import { isPrune } from '../intent/deletions.ts';
import type { Intent } from '../intent/intent.ts';
import type { Removal } from '../succession/removal-order.ts';

/**
 * The removal, if it must follow the writes of its change: a prune, what a Helm upgrade drops, or a copy that its policy
 * no longer wants. Undefined for a delete by name, a failover, an unjoin, or a tombstone that keeps the object.
 */
export function orderedRemoval(
  { cause, tombstone, departure, brake }: Extract<Intent, { action: 'remove' }>,
  work: Work,
  deletions: readonly Deletion[],
): Removal | undefined {
  if (work.tombstone ?? tombstone.keep ?? work.options.strategy === 'ReadOnly') return undefined;
  const deletion = deletions.find(({ templateUid }) => templateUid === work.templateUid);
  const isPruned = cause === 'deleted' && deletion !== undefined && isPrune(deletion);
  // A dependency that no workload names any more has no `brake`. It has already waited for those workloads.
  const isDropped = cause === 'dropped' && !departure && brake !== undefined;
  return isPruned || isDropped ? { cluster: work.cluster, template: work.template, isPruned } : undefined;
}
