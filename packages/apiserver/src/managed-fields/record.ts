import { describeKey, someOf, type Resource } from '@flotilla/core';
import type { FieldManager, StoredObject } from '@flotilla/store';
import type { Transaction } from '../../../hub/src/writes/transaction.ts';
import { describeFields } from './conflicts.ts';
import { difference, intersection, union, type Fields } from './field-set.ts';
import { isSameManager, managersOf, schemaFor, toOwnership, type Manager } from './managers.ts';
import { compare } from './parts.ts';

/** What a write itself says about ownership: what it was before, or, in a server-side apply, what it is to be. */
export type Claim = { before: Manager[] } | { after: Manager[] };

/** Gives the writer `own`, in its old place or at the end. Every other manager loses `touched`. */
export function handOver(managers: readonly Manager[], writer: FieldManager, own: Fields, touched: Fields): Manager[] {
  const isKnown = managers.some((entry) => isSameManager(entry, writer));
  return [...managers, ...(isKnown ? [] : [writer])].flatMap((entry) => {
    const isWriter = isSameManager(entry, writer);
    const fields = isWriter ? own : difference(entry.fields, touched);
    return fields ? { ...(isWriter ? writer : entry), fields } : [];
  });
}

/** An atomic apply replaces a whole body, and with it the edits that others have made since the object was created. */
function warnOfLostEdits({ manager, warnings }: Transaction, key: string, [, ...editors]: Manager[], touched: Fields) {
  for (const editor of editors) {
    const lost = editor.manager === manager ? [] : describeFields(intersection(editor.fields, touched));
    if (lost.length > 0)
      warnings.push(`${describeKey(key)}: this replaces what ${editor.manager} set: ${someOf(lost)}`);
  }
}

/** Who owns what once `body` is stored. Outside a server-side apply, the writer takes the fields that it changes. */
export function recordOwnership(
  transaction: Transaction,
  existing: StoredObject | undefined,
  body: Resource,
  claim: Claim | undefined,
): FieldManager[] {
  const { draft, manager, subresource, now } = transaction;
  const writer = { manager, subresource, at: now };
  if (claim && 'after' in claim) return toOwnership(claim.after, body, schemaFor(draft, body));
  // Most objects have one writer, and then there is nothing to work out.
  if (!existing) return [{ manager }];
  const [first, second] = existing.ownership;
  if (!claim && first && !second && !first.fields && isSameManager(first, writer)) return [writer];

  const schema = schemaFor(draft, body);
  const managers = claim?.before ?? managersOf(existing, schema);
  const { changed, removed } = compare(existing.body, body, schema);
  const touched = union([changed, removed]);
  if (!touched) return toOwnership(managers, body, schema);
  if (transaction.atomic) warnOfLostEdits(transaction, existing.key, managers, touched);
  const had = managers.find((entry) => isSameManager(entry, writer))?.fields;
  return toOwnership(handOver(managers, writer, union([difference(had, removed), changed]), touched), body, schema);
}
