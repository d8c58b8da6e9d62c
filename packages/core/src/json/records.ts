import equal from 'fast-deep-equal';
import { withSortedKeys } from './edit.ts';
import { stringifyJson } from './text.ts';
import { isJsonObject } from './value.ts';

/**
 * Whether two of Flotilla's own records, such as Works, bindings or reports, would be stored as the same JSON.
 * A record equals its copy read back from Redis, so a restart causes no writes. For manifests, use `sameJson`.
 * Both records must be plain data: like JSON, this does not see the contents of a Map or a Set.
 */
export function sameRecord(left: unknown, right: unknown): boolean {
  return left === right || equal(comparable(left, right), comparable(right, left));
}

/** A user's map as JSON text. The class keeps it unequal to a string with the same text. */
class MapAsText {
  constructor(readonly text: string) {}
}

/**
 * Copies `value` into a form that fast-deep-equal judges correctly. Keys set to undefined are dropped, as Redis drops them.
 * A map with a key such as `valueOf` or `constructor`, which the library would take for the method, becomes text.
 * Parts shared with `other` are not copied, since the library compares them by identity.
 */
function comparable(value: unknown, other: unknown): unknown {
  if (value === other) return value;
  if (Array.isArray(value) && Array.isArray(other)) return value.map((item, index) => comparable(item, other[index]));
  if (!isJsonObject(value) || !isJsonObject(other)) return value;
  const copy: Record<string, unknown> = {};
  for (const key in value) {
    if (value[key] === undefined) continue;
    if (key in Object.prototype) return new MapAsText(stringifyJson(withSortedKeys(value)));
    copy[key] = comparable(value[key], other[key]);
  }
  return copy;
}
