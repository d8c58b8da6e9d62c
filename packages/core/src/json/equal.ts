import { isJsonObject, type JsonObject } from './value.ts';

const own = (map: JsonObject, key: string) => (Object.hasOwn(map, key) ? map[key] : undefined);

/**
 * Whether two values would be the same JSON. Key order and keys set to `undefined` do not count, and a key such as
 * `valueOf` is the user's like any other. Parts that the two share are not looked into.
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
