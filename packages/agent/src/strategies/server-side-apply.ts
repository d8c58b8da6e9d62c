import {
  fieldOwners,
  isEmpty,
  mapAt,
  owns,
  valueAt,
  withoutForbiddenNulls,
  withoutPath,
  type FieldOwner,
  type JsonObject,
  type KeyedPath,
} from '@flotilla/core';
import { locateIn } from '../fields/locate.ts';
import { fieldManager } from '../member/ownership.ts';
import { mergePatch } from './merge-patch.ts';
import { create, nothing, type Comparison, type Strategy } from './strategy.ts';

const isOurApply = ({ manager, operation }: FieldOwner) => manager === fieldManager && operation === 'Apply';

/** Owns the fields that the manifest sets, and leaves the merging to the member. */
export const serverSideApply: Strategy = {
  maintains: 'manifest',
  inferKeys: false,
  whenAbsent: create,
  whenPresent(comparison) {
    const { live, differences, setsMore, wasAltered } = comparison;
    if (differences.length === 0 && !setsMore) return nothing;
    const owners = fieldOwners(live);
    const ownersOf = (path: KeyedPath) => owners.filter((owner) => owns(owner, path));

    // An apply removes only fields that it alone manages. Removing a default or another manager's field takes a patch.
    const isOursAlone = (path: KeyedPath) => ownersOf(path).length === 1 && ownersOf(path).every(isOurApply);
    const removesTheirs = differences.some(({ path, wanted }) => wanted === undefined && !isOursAlone(path));
    // In a custom resource, an apply that removes the last entry of a map or list leaves null instead of an empty one.
    const leavesNull = !comparison.schema.isTyped && differences.some(({ path }) => isInEmptied(comparison, path));
    // Sending the whole manifest again would undo admission's changes, which for a Job is an immutable change.
    const undoesAdmission = wasAltered && differences.every(({ path }) => path[0] === 'metadata');
    if (removesTheirs || leavesNull || undoesAdmission) return mergePatch.whenPresent(comparison);

    // An ignored field is sent with its live value until someone else manages it, or the member would reset the field.
    const isTheirs = (path: KeyedPath) => ownersOf(path).length > 0 && !ownersOf(path).some(isOurApply);
    return { type: 'patch', format: 'apply', body: without(comparison, comparison.ignored.filter(isTheirs)) };
  },
};

function isInEmptied({ desired, schema }: Comparison, path: KeyedPath): boolean {
  const parent = locateIn(desired, path.slice(0, -1), schema);
  return parent !== undefined && isEmpty(valueAt(desired, ...parent));
}

function without({ desired, schema }: Comparison, paths: KeyedPath[]): JsonObject {
  return paths.reduce<JsonObject>(
    (body, path) => mapAt(withoutPath(body, path, schema)),
    withoutForbiddenNulls(desired, schema),
  );
}
