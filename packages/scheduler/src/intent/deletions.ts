import { isPropagationPolicy, sameRecord, type ObjectKey } from '@flotilla/core';
import { isOfVariant, keyOfVariant, newestDesiredState } from '@flotilla/store';
import type { Binding, Deletion, Placement, Reader, Work, Write } from '@flotilla/store';
import { bindingOf, hasVariant, stagedOf } from '../variants/variants.ts';

/** Reads the policy itself, since it may have changed along with the deletion, before the binding could follow. */
function preserves(reader: Reader, { policy, terms }: Placement): boolean {
  const body = reader.get('objects', policy)?.body;
  const isCurrent = body && isPropagationPolicy(body) && body.spec.activationPreference !== 'Lazy';
  return (isCurrent ? body.spec : terms).preserveResourcesOnDeletion === true;
}

/** The deletions of a template or of one variant, marked as `preserved` where its policies ask for that. */
export function deletionsOf(reader: Reader, key: ObjectKey, variant: string | undefined, whole?: Binding): Deletion[] {
  const stored = reader.find('deletions', 'template', key).filter((deletion) => deletion.variant === variant);
  const binding = bindingOf(whole, variant);
  // A rollback can restore the copies of a deleted template. The snapshot then remembers that they must go.
  if (stored.length === 0 && !hasVariant(reader.get('objects', key), variant))
    return newestDesiredState(stagedOf(reader, key, variant))?.deletions ?? [];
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

export function isCarriedOut({ templateUid, variant }: Deletion, works: readonly Work[]): boolean {
  return works.every((work) => work.tombstone ?? (work.templateUid !== templateUid || !isOfVariant(work, variant)));
}

/** A deletion is kept until each of its template's Works is a tombstone. */
export function settleDeletion(reader: Reader, deletion: Deletion, works: readonly Work[]): Write[] {
  const key = keyOfVariant(deletion.templateUid, deletion.variant);
  const stored = reader.get('deletions', key);
  if (isCarriedOut(deletion, works)) return stored ? [{ table: 'deletions', delete: key }] : [];
  const put = { ...deletion, deferred: true };
  return sameRecord({ ...put, version: stored?.version }, stored) ? [] : [{ table: 'deletions', put }];
}
