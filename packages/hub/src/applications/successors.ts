import { isJsonObject, mapAt, omit, stringifyJson, type Json, type Resource } from '@flotilla/core';

/*
 * Nothing in a manifest says that it takes the place of another. These are the signs by which the hub tells. None
 * looks at the values of a Secret.
 */

/** Each plain value, by its path. */
function leavesOf(value: Json | undefined, path = ''): [string, Json][] {
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, `${path}/${index}`));
  if (isJsonObject(value)) return Object.entries(value).flatMap(([key, child]) => leavesOf(child, `${path}/${key}`));
  return value === undefined ? [] : [[path, value]];
}

const dataFields = ['data', 'stringData', 'binaryData'];

function specLeaves(object: Resource): [string, Json][] {
  return leavesOf(omit(object, ['apiVersion', 'kind', 'metadata', 'status', ...dataFields]));
}

/** The names by which an object may refer to others, as in `configMapRef.name` or `secretName`, by their paths. */
export function namesIn(object: Resource): Map<string, string> {
  return new Map(
    specLeaves(object).flatMap(([path, value]) =>
      /name$/i.test(path) && typeof value === 'string' ? [[path, value] as const] : [],
    ),
  );
}

/** Each name that an edit has replaced, with the name that now stands in its place. */
export function switchedNames(before: Resource, after: Resource): { from: string; to: string }[] {
  const [was, is] = [namesIn(before), namesIn(after)];
  const [earlier, present] = [new Set(was.values()), new Set(is.values())];
  const added = [...is].filter(([, name]) => !earlier.has(name));
  // An item that is put into a list moves those after it.
  const fieldOf = (path: string) => path.replace(/\/\d+/g, '');
  return [...was]
    .filter(([, name]) => !present.has(name))
    .flatMap(([path, from]) => added.filter(([at]) => fieldOf(at) === fieldOf(path)).map(([, to]) => ({ from, to })));
}

/** The ten characters that kustomize appends, a hexadecimal hash, or another run in which digits and letters alternate. */
const hashSuffix = /[-.]([bcdfghkmt2456789]{10}|(?=[a-f]*\d)(?=\d*[a-f])[a-f\d]{5,}|(?=[a-z]*\d+[a-z]+\d)[a-z\d]{5,})$/;

/** Whether two names differ in a generator's hash alone, as `settings-5k8f2g7h9m` and `settings-b4t6c9d2hk` do. */
export function differInHash(a: string, b: string): boolean {
  return (
    a !== b && (hashSuffix.test(a) || hashSuffix.test(b)) && a.replace(hashSuffix, '') === b.replace(hashSuffix, '')
  );
}

/** The keys of its data, and its other fields with their values, apart from its own name. */
function traitsOf(object: Resource): Set<string> {
  const keys = dataFields.flatMap((field) => Object.keys(mapAt(object, field)));
  if (keys.length > 0) return new Set(keys);
  return new Set(
    specLeaves(object).map(([path, value]) => `${path} ${value === object.metadata.name ? '' : stringifyJson(value)}`),
  );
}

/** Whether one object could be the other under a new name: they share half of what the smaller one has. */
export function resembles(a: Resource, b: Resource): boolean {
  const [ofA, ofB] = [traitsOf(a), traitsOf(b)];
  const shared = [...ofA].filter((trait) => ofB.has(trait)).length;
  const least = Math.min(ofA.size, ofB.size);
  return least === 0 ? ofA.size === ofB.size : shared * 2 >= least;
}
