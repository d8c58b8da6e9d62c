import type { ObjectKey } from '@flotilla/core';
import type { Change, Draft, Reader } from '@flotilla/store';
import { affectsEverything, outdatedBy } from './affected.ts';
import { isRefused } from './brake/refusals.ts';
import { decideAll, type OnFault, type Round } from './round.ts';

export const everyKey = '*';

/** A change to more objects than this marks everything, since a mark for each would slow a large apply down. */
const maxObjects = 200;

/** The template that this change writes or deletes, or of which it ends or refuses a removal. */
function ownerOf({ table, key, before, after }: Change): ObjectKey | undefined {
  if (table === 'works') return !after || isRefused(after) ? before?.template : undefined;
  return table === 'objects' ? key : undefined;
}

/**
 * Marks what the scheduler has to decide because of the draft's changes. The marks are committed with the changes, so
 * every hub can tell from its own copy of the catalog whether the scheduler has caught up.
 */
export function markUnobserved(draft: Draft, changes: readonly Change[] = draft.changes()): void {
  const owners = new Set(changes.map(ownerOf));
  const isLarge = changes.filter(({ table }) => table === 'objects').length > maxObjects;
  for (const key of isLarge || changes.some(affectsEverything) ? [everyKey] : outdatedBy(draft, changes)) {
    const mark = draft.get('unobserved', key);
    const own = owners.has(key) || undefined;
    if (!mark || (own && !mark.own)) draft.put('unobserved', { key, since: draft.version, ...mark, own });
  }
}

/**
 * Runs the scheduler's round, and clears the marks. A decision that throws stays marked until it succeeds.
 * @param keys Must include all that the committed changes affect.
 */
export function observe(draft: Draft, keys: Iterable<ObjectKey>, now: number, onFault: OnFault): Round {
  const failed = new Set<ObjectKey>();
  const round = decideAll(draft, keys, now, (key, error) => {
    failed.add(key);
    onFault(key, error);
  });
  for (const mark of draft.all('unobserved'))
    if (!failed.has(mark.key) && (!mark.failed || round.requeues.has(mark.key))) draft.delete('unobserved', mark.key);
  for (const key of failed)
    if (!draft.get('unobserved', key)?.failed) draft.put('unobserved', { key, since: 0, failed: true });
  return round;
}

/**
 * Whether the scheduler has yet to decide a template or rollout.
 * @param asOf Changes to other objects after this version are ignored, so that a stream of them cannot starve a reader.
 */
export function isUnobserved(reader: Reader, key: ObjectKey, asOf = reader.version): boolean {
  return [key, everyKey].some((name) => {
    const mark = reader.get('unobserved', name);
    return mark !== undefined && (mark.own === true || mark.since <= asOf);
  });
}
