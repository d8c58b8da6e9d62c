import { isCluster, isPolicy, type ObjectKey } from '@flotilla/core';
import type { Change, Reader, StoredObject } from '@flotilla/store';
import { isTemplate, templatesSelectedBy } from './claiming/selection.ts';

/** Every template that exists, or of which anything is left. */
export function everyTemplate(reader: Reader): Set<ObjectKey> {
  return new Set([
    ...reader.all('objects').flatMap((object) => (isTemplate(object) ? object.key : [])),
    ...reader.all('bindings').map(({ template }) => template),
    ...reader.terms('deletions', 'template'),
    ...reader.terms('revisions', 'template'),
  ]);
}

/** A template itself or, for a policy, the templates that it selects or has placed. */
export function templatesBehind(reader: Reader, key: ObjectKey, object: StoredObject | undefined): ObjectKey[] {
  if (object && isTemplate(object)) return [key];
  const placed = reader.find('bindings', 'policy', key).map(({ template }) => template);
  return object && isPolicy(object.body) ? [...placed, ...templatesSelectedBy(reader, object.body)] : placed;
}

function changesTheFleet(change: Change): boolean {
  if (change.table === 'members') {
    return change.before?.id !== change.after?.id || change.before?.leaving !== change.after?.leaving;
  }
  const object = change.table === 'objects' && (change.after ?? change.before);
  return object ? isCluster(object.body) : false;
}

/** Whether a change can alter any decision. Reports, heartbeats and the scheduler's own writes cannot. */
export function concernsScheduling(change: Change): boolean {
  if (change.table === 'works') return !change.after;
  if (change.table === 'deletions') return Boolean(change.after);
  return change.table === 'objects' || changesTheFleet(change);
}

/** The templates whose decisions these changes may have altered. */
export function affectedBy(reader: Reader, changes: readonly Change[]): Set<ObjectKey> {
  if (changes.some(changesTheFleet)) return everyTemplate(reader);
  return new Set(
    changes.flatMap((change) => {
      if (change.table === 'objects') {
        return [change.before, change.after].flatMap((object) =>
          object ? templatesBehind(reader, change.key, object) : [],
        );
      }
      if (change.table === 'works' || change.table === 'deletions')
        return (change.after ?? change.before)?.template ?? [];
      return [];
    }),
  );
}
