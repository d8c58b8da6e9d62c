import { fieldOwners, memberLabels, omitAt, type JsonObject, type Schema } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';
import { ownedPart } from '../fields/owned-part.ts';
import { fieldManager } from '../member/ownership.ts';

/** Where the record is lost, the member still knows which fields Flotilla wrote. Two labels are in no manifest, and stay. */
function writtenByFlotilla(live: JsonObject, schema: Schema): JsonObject {
  const ours = fieldOwners(live).filter(({ manager }) => manager === fieldManager);
  return omitAt(ownedPart(live, ours, schema), ['metadata', 'labels'], [memberLabels.commit, memberLabels.attempt]);
}

/** The manifests that may have put fields on the object. A field of theirs that the Work lacks is to go. */
export function earlierManifests(
  { applied, attempted = [] }: ObjectRecord,
  live: JsonObject,
  schema: Schema,
): JsonObject[] {
  return [...attempted, applied ? applied.manifest : writtenByFlotilla(live, schema)];
}
