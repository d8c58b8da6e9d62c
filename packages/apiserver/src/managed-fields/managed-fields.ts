import { compareText, listAt, parseFieldsV1Key, sameJson, stringAt, timestamp, valueAt } from '@flotilla/core';
import type { Json, JsonObject, Schema } from '@flotilla/core';
import { isFieldSet, stepsIn, type Fields } from './field-set.ts';
import { managersOf, type Manager, type OwnedObject } from './managers.ts';

type DatedObject = OwnedObject & { createdAt: number };

/** An object's `metadata.managedFields`, in the order of Kubernetes. undefined if it has no manager. */
export function managedFieldsOf(object: DatedObject, schema: Schema): JsonObject[] | undefined {
  const entries = managersOf(object, schema)
    .map(({ manager, applied, subresource, at, fields }) => ({
      manager,
      operation: applied ? 'Apply' : 'Update',
      apiVersion: object.body.apiVersion,
      time: timestamp(at ?? object.createdAt),
      fieldsType: 'FieldsV1',
      fieldsV1: fields,
      ...(subresource && { subresource }),
    }))
    .sort(
      (a, b) =>
        compareText(a.operation, b.operation) || compareText(a.time, b.time) || compareText(a.manager, b.manager),
    );
  return entries.length > 0 ? entries : undefined;
}

function isReadable(fields: Fields): boolean {
  try {
    return stepsIn(fields).every((step) => parseFieldsV1Key(step) !== undefined && isReadable(fields?.[step]));
  } catch {
    return false;
  }
}

function readEntry(entry: Json): Manager | undefined {
  const [operation, fields] = [stringAt(entry, 'operation'), valueAt(entry, 'fieldsV1')];
  if ((operation !== 'Apply' && operation !== 'Update') || !isFieldSet(fields) || !isReadable(fields)) return undefined;
  return {
    manager: stringAt(entry, 'manager') ?? '',
    applied: operation === 'Apply' || undefined,
    subresource: stringAt(entry, 'subresource') || undefined,
    at: Date.parse(stringAt(entry, 'time') ?? '') || undefined,
    fields,
  };
}

/**
 * The managers that a writer sends to replace the stored ones, as kubectl does when it moves to server-side apply.
 * As in Kubernetes, `[{}]` clears them, and an empty or unreadable list changes nothing.
 */
export function sentManagers(sent: Json, object: DatedObject, schema: Schema): Manager[] | undefined {
  const entries = listAt(sent, 'metadata', 'managedFields');
  if (sameJson(entries, [{}])) return [];
  if (entries.length === 0 || sameJson(entries, managedFieldsOf(object, schema))) return undefined;
  const read = entries.map(readEntry);
  if (!read.every((manager) => manager !== undefined)) return undefined;
  return read.filter(({ fields }) => stepsIn(fields).length > 0);
}
