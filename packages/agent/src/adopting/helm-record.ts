import { gunzipSync, gzipSync } from 'node:zlib';
import { groupKindOf, isKind, isResource, kindDefinedBy, kinds, listAt, mapAt, parseJson } from '@flotilla/core';
import { limits, readManifests, stringAt, stringifyJson } from '@flotilla/core';
import type { JsonObject, ObjectRef, Resource } from '@flotilla/core';
import { MemberError } from '../member/connection.ts';

/** Where Helm stores a release. A Secret's data is base64-encoded once more than a ConfigMap's. */
export type Storage = 'Secret' | 'ConfigMap';

/** Decodes a Helm release record: JSON, in gzip, in base64. Undefined if Helm could not read the record either. */
export function decodeRelease(record: JsonObject, storage: Storage): JsonObject | undefined {
  const text = stringAt(record, 'data', 'release') ?? '';
  try {
    const packed = Buffer.from(storage === 'Secret' ? atob(text) : text, 'base64');
    return mapAt(parseJson(gunzipSync(packed, { maxOutputLength: limits.applyBytes }).toString()));
  } catch {
    return undefined;
  }
}

export function encodeRelease(release: JsonObject, storage: Storage): string {
  const text = gzipSync(stringifyJson(release), { level: 9 }).toString('base64');
  return storage === 'Secret' ? btoa(text) : text;
}

/** Each document keeps its `---` line, so joining the documents restores the manifest. */
const documentsOf = (release: JsonObject) => (stringAt(release, 'manifest') ?? '').split(/^(?=---)/m);

/** Parses a document only if its text suggests that it holds the object, or the object's Namespace or CRD. */
function objectsIn(document: string, { kind, namespace, name }: ObjectRef): Resource[] {
  const mentions = (...words: string[]) => words.every((word) => document.includes(word));
  if (!mentions(kind, name) && !mentions('Namespace', namespace) && !mentions(kinds.crd.kind, kind)) return [];
  try {
    return readManifests(Buffer.from(document), 'manifest')
      .map(({ value }) => value)
      .filter(isResource);
  } catch {
    // The parser's error could quote a Secret, so it is not passed on.
    throw new MemberError('The Helm release that has this object holds a manifest that cannot be read', 400);
  }
}

function isObject(object: Resource, release: JsonObject, ref: ObjectRef): boolean {
  const namespace = object.metadata.namespace || stringAt(release, 'namespace');
  return (
    isKind(groupKindOf(object), ref) &&
    object.metadata.name === ref.name &&
    (ref.namespace === '' || namespace === ref.namespace)
  );
}

/** Whether `object` is the Namespace or CRD of `ref`, so that deleting it would delete `ref` too. */
function isContainerOf(object: Resource, ref: ObjectRef): boolean {
  const kind = groupKindOf(object);
  if (isKind(kind, kinds.namespace)) return object.metadata.name === ref.namespace;
  const defined = isKind(kind, kinds.crd) && kindDefinedBy(object);
  return Boolean(defined && isKind(defined, ref));
}

export function renderedIn(release: JsonObject, ref: ObjectRef): Resource | undefined {
  return documentsOf(release)
    .flatMap((document) => objectsIn(document, ref))
    .find((object) => isObject(object, release, ref));
}

/**
 * The release without the object and its Namespace or CRD, or undefined if it lists none of them. A release that ends
 * up empty also loses its delete hooks, which would tear down an application that still runs.
 */
export function releaseWithout(release: JsonObject, ref: ObjectRef): JsonObject | undefined {
  const documents = documentsOf(release).map((document) => {
    const objects = objectsIn(document, ref);
    const rest = objects.filter((object) => !isObject(object, release, ref) && !isContainerOf(object, ref));
    return rest.length === objects.length ? document : rest.map((object) => `---\n${stringifyJson(object)}\n`).join('');
  });
  const manifest = documents.join('');
  if (manifest === (release.manifest ?? '')) return undefined;
  if (/\bkind\b/.test(manifest.replace(/^\s*#.*/gm, ''))) return { ...release, manifest };
  const hooks = listAt(release, 'hooks').filter(
    (hook) => !listAt(hook, 'events').some((event) => event === 'pre-delete' || event === 'post-delete'),
  );
  return { ...release, manifest, hooks };
}
