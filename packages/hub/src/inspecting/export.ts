import { compareText, containsSecretValues, isKind, keyOf, kinds, refOf, timestamp } from '@flotilla/core';
import type { ExportRequest, ExportResult, Resource } from '@flotilla/core';
import type { Reader, StoredObject } from '@flotilla/store';
import { requireMember } from '../clusters/join.ts';
import { descriptorOf } from '../kinds/index.ts';

/** An object with Secret values is left out whole, since a masked value would be applied literally. */
export function exportObjects(reader: Reader, { cluster, includeSecrets }: ExportRequest): ExportResult {
  const all = cluster === undefined ? writtenObjects(reader) : finalObjects(reader, cluster);
  all.sort((a, b) => compareText(keyOf(refOf(a)), keyOf(refOf(b))));
  const withheld = new Set(includeSecrets ? [] : all.filter(containsSecretValues));
  return { objects: all.filter((object) => !withheld.has(object)), withheld: [...withheld].map(refOf) };
}

function writtenObjects(reader: Reader): Resource[] {
  return reader
    .all('objects')
    .flatMap((object) => (descriptorOf(refOf(object.body))?.refusals ? [] : asWritten(object)));
}

/** A Service that was read from a cluster must still look exported, or another hub would send its allocated IP to members. */
function asWritten({ body, exported, createdAt }: StoredObject): Resource {
  if (!exported || !isKind(refOf(body), kinds.service)) return body;
  return { ...body, metadata: { ...body.metadata, creationTimestamp: timestamp(createdAt) } };
}

/** The manifests released to the cluster, with the Namespaces that its agent would create for them. */
function finalObjects(reader: Reader, cluster: string): Resource[] {
  requireMember(reader, cluster);
  const manifests = reader
    .find('works', 'cluster', cluster)
    .filter(({ tombstone, options }) => !tombstone && options.strategy !== 'ReadOnly')
    .flatMap(({ manifestId }) => reader.get('manifests', manifestId)?.manifest ?? []);

  const implied = new Set(manifests.flatMap(({ metadata }) => metadata.namespace ?? []));
  for (const manifest of manifests)
    if (isKind(refOf(manifest), kinds.namespace)) implied.delete(manifest.metadata.name);
  const namespaces = [...implied]
    .filter((name) => name !== 'default' && !name.startsWith('kube-'))
    .map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }));
  return [...namespaces, ...manifests];
}
