import { hash } from 'node:crypto';
import {
  equivalent,
  isJsonObject,
  isKind,
  kinds,
  sameJson,
  stringifyJson,
  valueAt,
  withSortedKeys,
} from '@flotilla/core';
import type { Difference, FieldPath, GroupKind, Json, JsonObject, KeyedPath, Resource, Schema } from '@flotilla/core';
import type { Addition } from '@flotilla/store';
import { locateIn, schemaAt } from '../fields/locate.ts';
import { otherManagerTypeOf } from './managers.ts';
import { grantsPrivileges } from './privileges.ts';

// The API server treats a list without keys, a selector or an atomic map as one value with one field manager. A
// platform that adds an item becomes the manager of the whole value, and so does Flotilla when it writes the value
// back. So each addition is attributed when it is first seen, and the record keeps that attribution.

export interface Versions {
  kind: GroupKind;
  /** With this hub's marks. */
  manifest: Resource;
  /** The manifest that was last applied, if that is known. */
  last: Resource | undefined;
  /** All manifests that may have put fields on the object. Their fields are removed if `manifest` lacks them. */
  earlier: readonly JsonObject[];
  live: JsonObject;
  schema: Schema;
}

/** A list item or map entry that no manifest has. For an item, `within` ends in its index on the member. */
interface AddedPart {
  within: FieldPath;
  value: Json;
}

/** Whether the member's value contains all of ours. */
function contains(actual: Json | undefined, ours: Json | undefined, schema: Schema): boolean {
  if (ours === undefined || ours === null || equivalent(ours, actual, schema)) return true;
  if (Array.isArray(ours))
    return Array.isArray(actual) && ours.every((item) => actual.some((other) => contains(other, item, schema.item)));
  if (!isJsonObject(ours)) return !ours && actual === undefined;
  return Object.entries(ours).every(([key, value]) => contains(valueAt(actual, key), value, schema.field(key)));
}

/** The index in `actual` of one of our items, to which the member may have added defaults. */
function positionOf(item: Json, actual: Json[], schema: Schema): number {
  const exact = actual.findIndex((other) => equivalent(item, other, schema));
  return exact === -1 ? actual.findIndex((other) => contains(other, item, schema)) : exact;
}

function addedPartsIn(
  actual: Json | undefined,
  ours: (Json | undefined)[],
  schema: Schema,
  within: FieldPath,
): AddedPart[] {
  if (Array.isArray(actual)) {
    const items = ours.flatMap((version) => (Array.isArray(version) ? version : []));
    const taken = new Set(items.map((item) => positionOf(item, actual, schema.item)));
    return actual.flatMap((value, at) => (taken.has(at) ? [] : { within: [...within, at], value }));
  }
  if (isJsonObject(actual)) {
    const oursAt = (key: string) => ours.map((version) => valueAt(version, key));
    return Object.keys(actual).flatMap((key) =>
      addedPartsIn(actual[key], oursAt(key), schema.field(key), [...within, key]),
    );
  }
  return actual === undefined || ours.some((version) => version !== undefined) ? [] : [{ within, value: actual }];
}

/** The digest does not depend on an item's index in its list. */
function digestOf({ within, value }: AddedPart): string {
  const keys = within.filter((step) => typeof step === 'string');
  return hash('sha1', stringifyJson([keys, withSortedKeys(value) ?? null]), 'base64');
}

/** A copy with the value put at the path. If the path ends in an index, the value is inserted there. */
function inserted(root: Json | undefined, [step, ...rest]: FieldPath, value: Json): Json {
  if (step === undefined) return value;
  if (typeof step === 'string')
    return { ...(isJsonObject(root) && root), [step]: inserted(valueAt(root, step), rest, value) };
  const list = Array.isArray(root) ? root : [];
  return rest.length === 0 ? list.toSpliced(step, 0, value) : list.with(step, inserted(list[step], rest, value));
}

/** Platforms are known to extend these fields, so an addition stays unless a person is known to have made it. */
function isExtensionPoint(kind: GroupKind, path: KeyedPath): boolean {
  if (isKind(kind, kinds.serviceAccount)) return path[0] === 'imagePullSecrets' || path[0] === 'secrets';
  const isSelector = path.at(-1) === 'namespaceSelector' || path.at(-1) === 'objectSelector';
  return kind.group === 'admissionregistration.k8s.io' && isSelector;
}

/** One atomic value, as it appears in the manifests and in the live object. */
class AtomicValue {
  readonly #schema;

  constructor(
    private readonly versions: Versions,
    readonly path: KeyedPath,
  ) {
    this.#schema = schemaAt(versions.schema, path);
  }

  #in(root: Json | undefined): Json | undefined {
    const place = locateIn(root, this.path, this.versions.schema);
    return place && valueAt(root, ...place);
  }

  get parts(): AddedPart[] {
    const { kind, manifest, earlier, live } = this.versions;
    const actual = this.#in(live);
    const { listKeys } = this.#schema;
    const hasParts = typeof this.path.at(-1) === 'string' && typeof actual === 'object';
    // If the template drops a struct, the added part may be invalid on its own.
    const isDropped = this.#in(manifest) === undefined && !Array.isArray(actual) && !isExtensionPoint(kind, this.path);
    if (!hasParts || isDropped || (listKeys && listKeys !== 'atomic') || grantsPrivileges(kind, this.path)) return [];
    const ours = [manifest, ...earlier].map((version) => this.#in(version));
    return addedPartsIn(actual, ours, this.#schema, []);
  }

  /** Whether the value's last writer was a platform, and removed nothing of ours. */
  get isExtendedByPlatform(): boolean {
    const { kind, last, live } = this.versions;
    const [writer, ours] = [otherManagerTypeOf(live, this.path), this.#in(last)];
    // Outside extension points, a value that the template sets for the first time replaces what was there.
    const isTrusted = isExtensionPoint(kind, this.path)
      ? writer === 'Platform' || writer === 'Unknown'
      : writer === 'Platform' && ours !== undefined;
    return isTrusted && contains(this.#in(live), ours, this.#schema);
  }

  extend(manifest: Resource, parts: readonly AddedPart[]): Resource {
    const place = locateIn(manifest, this.path, this.versions.schema);
    if (!place) return manifest;
    const extended = parts.reduce<Json>(
      (root, { within, value }) => inserted(root, [...place, ...within], value),
      manifest,
    );
    const { apiVersion, kind, metadata } = manifest;
    return isJsonObject(extended) ? { ...extended, apiVersion, kind, metadata } : manifest;
  }
}

/**
 * Copies a platform's additions into the manifests, so that they are not drift and survive the next apply. For example,
 * `imagePullSecrets: [ours]` becomes `[ours, builder-dockercfg-x7k2p]` on OpenShift.
 * @param known The `additions` that the last call returned.
 */
export function withAdditions(
  versions: Versions,
  differences: readonly Difference[],
  known: readonly Addition[] = [],
): Pick<Versions, 'manifest' | 'last'> & { additions: Addition[] } {
  let { manifest, last } = versions;
  const additions: Addition[] = [];
  const paths = new Map([...known, ...differences].map(({ path }) => [stringifyJson([...path]), path]));
  for (const path of paths.values()) {
    const atomic = new AtomicValue(versions, path);
    const theirs: AddedPart[] = [];
    for (const part of atomic.parts) {
      const digest = digestOf(part);
      const seen = known.find((one) => one.digest === digest && sameJson(one.path, path));
      const addition = seen ?? { path, digest, stays: atomic.isExtendedByPlatform };
      additions.push(addition);
      if (addition.stays) theirs.push(part);
    }
    if (theirs.length === 0) continue;
    manifest = atomic.extend(manifest, theirs);
    last &&= atomic.extend(last, theirs);
  }
  return { manifest, last, additions };
}
