import { isPropagationPolicy, sameRecord, type ObjectKey } from '@flotilla/core';
import { newestDesiredState } from '@flotilla/store';
import type { Binding, Deletion, Placement, Reader, Work, Write } from '@flotilla/store';

/** Reads the policy itself, since it may have changed along with the deletion, before the binding could follow. */
function preserves(reader: Reader, { policy, terms }: Placement): boolean {
  const body = reader.get('objects', policy)?.body;
  const isCurrent = body && isPropagationPolicy(body) && body.spec.activationPreference !== 'Lazy';
  return (isCurrent ? body.spec : terms).preserveResourcesOnDeletion === true;
}

/** A template's deletions, marked as `preserved` where its binding's policies ask for that. */
export function deletionsOf(reader: Reader, key: ObjectKey, binding: Binding | undefined): Deletion[] {
  const stored = reader.find('deletions', 'template', key);
  // A rollback can restore the copies of a deleted template. The snapshot then remembers that they must go.
  if (stored.length === 0 && !reader.get('objects', key))
    return newestDesiredState(reader.get('staged', key))?.deletions ?? [];
  return stored.map(({ version: _version, deferred: _deferred, ...deletion }) => {
    const { placements = [], required = [] } = binding?.templateUid === deletion.templateUid ? binding : {};
    const isPreserved =
      placements.some((placement) => preserves(reader, placement)) || required.some(({ preserve }) => preserve);
    return isPreserved ? { ...deletion, preserved: true } : deletion;
  });
}

/** Whether the template was deleted because it left the user's files or chart, rather than by name. */
export function isPrune({ by, byHelm }: Deletion): boolean {
  return by === 'prune' || byHelm === true;
}

export function isCarriedOut({ templateUid }: Deletion, works: readonly Work[]): boolean {
  return works.every((work) => work.tombstone ?? work.templateUid !== templateUid);
}

/** A deletion is kept until each of its template's Works is a tombstone. */
export function settleDeletion(reader: Reader, deletion: Deletion, works: readonly Work[]): Write[] {
  const { templateUid } = deletion;
  const stored = reader.get('deletions', templateUid);
  if (isCarriedOut(deletion, works)) return stored ? [{ table: 'deletions', delete: templateUid }] : [];
  const put = { ...deletion, deferred: true };
  return sameRecord({ ...put, version: stored?.version }, stored) ? [] : [{ table: 'deletions', put }];
}
