import { isJsonObject, type JsonObject } from './value.ts';

const own = (map: JsonObject, key: string) => (Object.hasOwn(map, key) ? map[key] : undefined);

/**
 * Whether two manifests, or parts of them, would be the same JSON. Key order and keys set to undefined do not count.
 * fast-deep-equal fails on a user's key such as `valueOf`, and `sameRecord` avoids that by copying, which a merge or a
 * diff would repeat at every level of a manifest. This copies nothing, and stops at the first difference.
 */
export function sameJson(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (Array.isArray(left) && Array.isArray(right))
    return left.length === right.length && left.every((item, index) => sameJson(item, right[index]));
  if (!isJsonObject(left) || !isJsonObject(right)) return false;
  return (
    Object.keys(left).every((key) => sameJson(left[key], own(right, key))) &&
    Object.keys(right).every((key) => right[key] === undefined || Object.hasOwn(left, key))
  );
}
