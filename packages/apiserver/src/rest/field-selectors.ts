import { Fault, serverMetadata, type KindInfo, type Schema } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { schemaOf } from '../../../hub/src/schemas/lookup.ts';

const metadataFields = ['name', 'namespace', 'generateName', 'labels', 'annotations', ...serverMetadata];

/** Where the schema names no fields, any may be there. */
function mayHave(schema: Schema, [step, ...rest]: string[]): boolean {
  if (step === undefined || !schema.isStruct) return true;
  return schema.hasField(step) && mayHave(schema.field(step), rest);
}

/** Every object lacks a misspelt field, so `!=` on one would select them all, as for a delete. */
export function requireSelectable(reader: Reader, kind: KindInfo, version: string, field: string): void {
  const path = field.split('.');
  const isKnown =
    path[0] === 'metadata' ? metadataFields.includes(path[1] ?? '') : mayHave(schemaOf(reader, kind, version), path);
  if (!isKnown) throw new Fault('BadRequest', `The field selector names ${field}, which is no field of ${kind.kind}.`);
}
