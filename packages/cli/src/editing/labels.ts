import { describeRef, Fault, labelKey, labelValue, omit, parseAs, refOf, type Resource } from '@flotilla/core';

/** The new value of each label, or null to remove it. */
export type LabelChanges = ReadonlyMap<string, string | null>;

/** Reads `key=value` and `key-`. */
export function parseLabelChanges(words: readonly string[]): LabelChanges {
  const changes = new Map<string, string | null>();
  for (const word of words) {
    const equals = word.indexOf('=');
    const key = parseAs(labelKey, equals < 0 ? word.replace(/-$/, '') : word.slice(0, equals), `The key in ${word}`);
    const value = equals < 0 ? null : parseAs(labelValue, word.slice(equals + 1), `The value in ${word}`);
    if (changes.has(key) && changes.get(key) !== value)
      throw new Fault('BadRequest', `The label ${key} is changed in two ways. Give it once.`);
    changes.set(key, value);
  }
  return changes;
}

export function relabeled(object: Resource, changes: LabelChanges, overwrite: boolean): Resource {
  const labels = new Map(Object.entries(object.metadata.labels ?? {}));
  if ([...changes].every(([key, value]) => (labels.get(key) ?? null) === value)) return object;
  for (const [key, value] of changes) {
    const old = labels.get(key) ?? value;
    if (value !== null && old !== value && !overwrite) {
      throw new Fault(
        'AlreadyExists',
        `${describeRef(refOf(object))}: '${key}' already has a value (${old}). To replace it, add --overwrite.`,
      );
    }
    if (value === null) labels.delete(key);
    else labels.set(key, value);
  }
  const metadata = { ...omit(object.metadata, ['labels']), name: object.metadata.name };
  return { ...object, metadata: labels.size > 0 ? { ...metadata, labels: Object.fromEntries(labels) } : metadata };
}
