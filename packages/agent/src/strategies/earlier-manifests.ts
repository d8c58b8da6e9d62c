import { fieldOwners, memberLabels, omitAt, type JsonObject, type Schema } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';
import { ownedPart } from '../fields/owned-part.ts';
import { fieldManager } from '../member/ownership.ts';

/** The fields that Flotilla manages, for when the record is lost. The commit and attempt labels are in no manifest. */
function writtenByFlotilla(live: JsonObject, schema: Schema): JsonObject {
  const ours = fieldOwners(live).filter(({ manager }) => manager === fieldManager);
  return omitAt(ownedPart(live, ours, schema), ['metadata', 'labels'], [memberLabels.commit, memberLabels.attempt]);
}

/** The manifests that may have put fields on the object. Their fields are removed if the Work no longer has them. */
export function earlierManifests(
  { applied, attempted = [] }: ObjectRecord,
  live: JsonObject,
  schema: Schema,
): JsonObject[] {
  return [...attempted, applied ? applied.manifest : writtenByFlotilla(live, schema)];
}
