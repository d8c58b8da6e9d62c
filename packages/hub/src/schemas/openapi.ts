import { createHash } from 'node:crypto';
import { customDefinition, type OpenApiSources } from '@flotilla/apiserver';
import { isBuiltInGroup, isHubGroup, kinds as wellKnown, splitApiVersion, stringAt } from '@flotilla/core';
import type { GroupKind } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import { descriptorOf, isReadOnly } from '../kinds/index.ts';
import { KindRegistry } from '../kinds/registry.ts';
import { objectsOfKind } from '../kinds/stored.ts';
import { ownKindSchema } from './own-kinds.ts';
import { fetchFromAny, publishedBy } from './published.ts';
import { membersServing } from './serving-members.ts';

const customLifeMs = 30_000;

/** Another process may run another version of Flotilla, which makes another document of the same sources. */
const processId = uuid();

/** Events are of the core group, and keep the schema that Kubernetes gives them. */
function ownSchema(kind: GroupKind) {
  const descriptor = isHubGroup(kind.group) && descriptorOf(kind);
  return descriptor ? ownKindSchema(descriptor, 'openapi-3.0') : undefined;
}

/**
 * Gathers what the hub and its members know of one API version, with an ETag that changes when that does.
 * A member is asked for the descriptions of built-in kinds, and for the kinds that it alone defines.
 */
export async function openApiSources(store: HubStore, apiVersion: string): Promise<OpenApiSources & { etag: string }> {
  const { current } = store.catalog;
  const { group, version } = splitApiVersion(apiVersion);
  const kinds = new KindRegistry(current)
    .all()
    .filter((kind) => kind.group === group && kind.versions.includes(version));
  const stored = objectsOfKind(current, wellKnown.crd).filter(({ body }) => stringAt(body, 'spec', 'group') === group);
  const crds = stored.map(({ body }) => body);

  const membersByKind = kinds
    .map(({ kind }) => ({ group, kind, version }))
    .filter((kind) => !isHubGroup(group) && !customDefinition(crds, kind))
    .map((kind) => membersServing(current, kind));
  const maxAgeMs = isBuiltInGroup(group) ? Infinity : customLifeMs;
  await Promise.all(membersByKind.map((members) => fetchFromAny(store, members, apiVersion, maxAgeMs)));
  const published = publishedBy(membersByKind.flat(), apiVersion);

  const basis = [processId, kinds, stored.map((crd) => [crd.uid, crd.version]), published.map(({ hash }) => hash)];
  const etag = createHash('sha256').update(JSON.stringify(basis)).digest('hex');
  return { version, kinds, crds, published: published.map(({ types }) => types), ownSchema, isReadOnly, etag };
}
