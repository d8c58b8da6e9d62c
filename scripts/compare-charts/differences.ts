import { describeValue, formatPath, hookEventsOf, isJsonObject, sameJson, valueAt } from '@flotilla/core';
import type { FieldPath, Json, JsonObject } from '@flotilla/core';

/** Names each field that differs, and each object that only one side has. It shows no value. */
export function differences(left: readonly JsonObject[], right: readonly JsonObject[]): string[] {
  const [ofLeft, ofRight] = [byName(left), byName(right)];
  return [...new Set([...ofLeft.keys(), ...ofRight.keys()])].flatMap((name) =>
    differingPaths(ofLeft.get(name), ofRight.get(name), []).map((path) => `${name} ${formatPath(path)}`.trim()),
  );
}

/** A chart may have one object both as a hook and not. */
function byName(objects: readonly JsonObject[]): Map<string, JsonObject> {
  return new Map(objects.map((object) => [[describeValue(object), ...hookEventsOf(object)].join(' '), object]));
}

function differingPaths(left: Json | undefined, right: Json | undefined, path: FieldPath): FieldPath[] {
  if (sameJson(left, right)) return [];
  const steps = stepsInto(left, right);
  return steps?.flatMap((step) => differingPaths(valueAt(left, step), valueAt(right, step), [...path, step])) ?? [path];
}

function stepsInto(left: Json | undefined, right: Json | undefined): FieldPath | undefined {
  if (isJsonObject(left) && isJsonObject(right)) return Object.keys({ ...left, ...right });
  return Array.isArray(left) && Array.isArray(right) && left.length === right.length ? [...left.keys()] : undefined;
}
