import { Fault, serverMetadata, type Schema } from '@flotilla/core';
import type { ObjectReader } from '../backend.ts';
import type { KindVersion } from '../schemas/definition.ts';

const metadataFields = ['name', 'namespace', 'generateName', 'labels', 'annotations', ...serverMetadata];

/** Where the schema names no fields, any may be there. */
function mayHave(schema: Schema, [step, ...rest]: string[]): boolean {
  if (step === undefined || !schema.isStruct) return true;
  return schema.hasField(step) && mayHave(schema.field(step), rest);
}

/** Refuses an unknown field. Every object lacks a misspelt field, so `!=` would select them all, perhaps for a delete. */
export function requireSelectable(reader: ObjectReader, kind: KindVersion, field: string): void {
  const path = field.split('.');
  const isKnown =
    path[0] === 'metadata' ? metadataFields.includes(path[1] ?? '') : mayHave(reader.schemaOf(kind), path);
  if (!isKnown) throw new Fault('BadRequest', `The field selector names ${field}, which is no field of ${kind.kind}.`);
}
