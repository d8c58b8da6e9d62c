import type { FieldManager, Resource, Schema } from '@flotilla/core';
import { describeFields } from './conflicts.ts';
import { difference, intersection, union, type Fields } from './field-set.ts';
import { isSameManager, managersOf, toOwnership, type Manager, type OwnedObject } from './managers.ts';
import { compare } from './parts.ts';

/** `before`: the client sent `managedFields` to replace the stored ones. `after`: a server-side apply has worked them out. */
export type ManagerUpdate = { before: Manager[] } | { after: Manager[] };

/** Gives the writer `own`, in its old place or at the end. Every other manager loses `touched`. */
export function handOver(managers: readonly Manager[], writer: FieldManager, own: Fields, touched: Fields): Manager[] {
  const isKnown = managers.some((entry) => isSameManager(entry, writer));
  return [...managers, ...(isKnown ? [] : [writer])].flatMap((entry) => {
    const isWriter = isSameManager(entry, writer);
    const fields = isWriter ? own : difference(entry.fields, touched);
    return fields ? { ...(isWriter ? writer : entry), fields } : [];
  });
}

export interface Update {
  existing: OwnedObject | undefined;
  body: Resource;
  writer: FieldManager;
  managers?: ManagerUpdate;
  /** Called only when needed, since most objects have one writer. */
  schemaOf(): Schema;
  /** Told of the fields that the writer takes from each manager other than the object's creator. */
  onOverwrite?: (manager: string, fields: string[]) => void;
}

/** Who owns what once `body` is stored. Outside a server-side apply, the writer takes the fields that it changes. */
export function ownershipAfter(update: Update): FieldManager[] {
  const { existing, body, writer, managers: given, onOverwrite } = update;
  if (given && 'after' in given) return toOwnership(given.after, body, update.schemaOf());
  if (!existing) return [{ manager: writer.manager }];
  const [first, second] = existing.ownership;
  if (!given && first && !second && !first.fields && isSameManager(first, writer)) return [writer];

  const schema = update.schemaOf();
  const managers = given?.before ?? managersOf(existing, schema);
  const { changed, removed } = compare(existing.body, body, schema);
  const touched = union([changed, removed]);
  if (!touched) return toOwnership(managers, body, schema);
  for (const { manager, fields } of onOverwrite ? managers.slice(1) : []) {
    const lost = manager === writer.manager ? undefined : intersection(fields, touched);
    if (lost) onOverwrite?.(manager, describeFields(lost));
  }
  const had = managers.find((entry) => isSameManager(entry, writer))?.fields;
  return toOwnership(handOver(managers, writer, union([difference(had, removed), changed]), touched), body, schema);
}
