import { isJsonObject, mapAt, omit, stringifyJson, type Json, type Resource } from '@flotilla/core';

/*
 * A manifest does not say which other it replaces, so the hub goes by these heuristics. None reads a Secret's values.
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

/** What generators append to a name. */
const hashes = [
  /[bcdfghkmt2456789]{10}/, // kustomize's
  /(?=[a-f]*\d)(?=\d*[a-f])[a-f\d]{6,}/, // Hexadecimal, as a commit's
  /(?=[a-z]*\d+[a-z]+\d)[b-df-hj-np-tv-z\d]{5,}/, // Digits and consonants by turns. With vowels it is a word, as `v1beta1`.
];
const hashSuffix = new RegExp(`[-.](${hashes.map(({ source }) => source).join('|')})$`);

/** A name without a generator's hash: `settings` for `settings-5k8f2g7h9m`. */
export function withoutHash(name: string): string {
  return name.replace(hashSuffix, '');
}

/** A cache, since one object is compared with thousands when a whole application is renamed. */
const knownFeatures = new WeakMap<Resource, Set<string>>();

/** The keys of an object's data or, if it has none, its other fields with their values. Its own name is blanked. */
function featuresOf(object: Resource): Set<string> {
  const known = knownFeatures.get(object);
  if (known) return known;
  const keys = dataFields.flatMap((field) => Object.keys(mapAt(object, field)));
  const describe = ([path, value]: [string, Json]) =>
    `${path} ${value === object.metadata.name ? '' : stringifyJson(value)}`;
  const features = new Set(keys.length > 0 ? keys : specLeaves(object).map(describe));
  knownFeatures.set(object, features);
  return features;
}

/** The share of the smaller object's features that the other has too, from 0 to 1. */
function similarity(a: Resource, b: Resource): number {
  const [ofA, ofB] = [featuresOf(a), featuresOf(b)];
  const least = Math.min(ofA.size, ofB.size);
  if (least === 0) return Number(ofA.size === ofB.size);
  let shared = 0;
  for (const feature of ofA) if (ofB.has(feature)) shared++;
  return shared / least;
}

const leastSimilarity = 0.5;

/** Whether one object could be the other under a new name. */
export function resembles(a: Resource, b: Resource): boolean {
  return similarity(a, b) >= leastSimilarity;
}

/** The candidates that resemble the object most. None if none resembles it. */
export function closestTo<T extends { body: Resource }>(object: Resource, candidates: readonly T[]): T[] {
  const scores = candidates.map(({ body }) => similarity(object, body));
  const best = scores.reduce((a, b) => Math.max(a, b), leastSimilarity);
  return candidates.filter((_, index) => scores[index] === best);
}
