import { isPropagationPolicy, sameRecord, type ObjectKey } from '@flotilla/core';
import { newestDesiredState } from '@flotilla/store';
import type { Binding, Deletion, Placement, Reader, Work, Write } from '@flotilla/store';

/** The policy may have changed along with the deletion, in which case the binding has not seen it. */
function preserves(reader: Reader, { policy, terms }: Placement): boolean {
  const body = reader.get('objects', policy)?.body;
  const isCurrent = body && isPropagationPolicy(body) && body.spec.activationPreference !== 'Lazy';
  return (isCurrent ? body.spec : terms).preserveResourcesOnDeletion === true;
}

/** A template's deletions, each with what its binding knew. */
export function deletionsOf(reader: Reader, key: ObjectKey, binding: Binding | undefined): Deletion[] {
  const stored = reader.find('deletions', 'template', key);
  // A rollout can bring back the copies of a deleted template, and then they are still to go.
  if (stored.length === 0 && !reader.get('objects', key))
    return newestDesiredState(reader.get('staged', key))?.deletions ?? [];
  return stored.map(({ version: _version, deferred: _deferred, ...deletion }) => {
    const { placements = [], required = [] } = binding?.templateUid === deletion.templateUid ? binding : {};
    const isPreserved =
      placements.some((placement) => preserves(reader, placement)) || required.some(({ preserve }) => preserve);
    return isPreserved ? { ...deletion, preserved: true } : deletion;
  });
}

/** Its template has left the user's files or chart, and was not deleted by name. */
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
