import { createHash, randomUUID } from 'node:crypto';
import { isBuiltInGroup, isHubGroup, kindKey, kinds as wellKnown, splitApiVersion, stringAt } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import { KindRegistry } from '../kinds/registry.ts';
import { sourcesOf } from './members.ts';
import { customDefinition } from '../../../apiserver/src/schemas/definition.ts';
import { askAny, publishedBy } from './published.ts';
import type { Material } from '../../../apiserver/src/openapi/v3.ts';

const customLifeMs = 30_000;

/** Another process may run another version of Flotilla, which makes another document of the same material. */
const processId = randomUUID();

/**
 * Gathers what the hub and its members know of one API version, with a tag that changes when that does.
 * A member is asked for the descriptions of built-in kinds, and for the kinds that it alone defines.
 */
export async function gatherMaterial(store: HubStore, apiVersion: string): Promise<Material & { tag: string }> {
  const { current } = store.catalog;
  const { group, version } = splitApiVersion(apiVersion);
  const kinds = new KindRegistry(current)
    .all()
    .filter((kind) => kind.group === group && kind.versions.includes(version));
  const stored = current
    .find('objects', 'kind', kindKey(wellKnown.crd))
    .filter(({ body }) => stringAt(body, 'spec', 'group') === group);
  const crds = stored.map(({ body }) => body);

  const sourcesByKind = kinds
    .map(({ kind }) => ({ group, kind, version }))
    .filter((kind) => !isHubGroup(group) && !customDefinition(crds, kind))
    .map((kind) => sourcesOf(current, kind));
  const maxAgeMs = isBuiltInGroup(group) ? Infinity : customLifeMs;
  await Promise.all(sourcesByKind.map((sources) => askAny(store, sources, apiVersion, maxAgeMs)));
  const published = publishedBy(sourcesByKind.flat(), apiVersion);

  const basis = [processId, kinds, stored.map((crd) => [crd.uid, crd.version]), published.map(({ hash }) => hash)];
  const tag = createHash('sha256').update(JSON.stringify(basis)).digest('hex');
  return { version, kinds, crds, published: published.map(({ types }) => types), tag };
}
