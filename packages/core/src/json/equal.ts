import equal from 'fast-deep-equal/es6/index.js';

/** Whether two values would be the same JSON. Key order and keys set to `undefined` do not count. */
export function sameJson(left: unknown, right: unknown): boolean {
  return left === right || equal(withMaps(left), withMaps(right));
}

/** fast-deep-equal calls an object's `valueOf` and `toString`, which in a manifest may be a user's keys. */
function withMaps(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withMaps);
  const map = new Map<string, unknown>();
  for (const [key, child] of Object.entries(value)) if (child !== undefined) map.set(key, withMaps(child));
  return map;
}
