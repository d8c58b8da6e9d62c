import type { KindInfo } from '@flotilla/core';
import { z } from 'zod';
import type { Read } from './server.ts';

const verbsOfStoredKinds = ['create', 'get', 'patch', 'delete'];

const Resource = z.object({
  resource: z.string(),
  responseKind: z.object({ kind: z.string() }),
  scope: z.enum(['Namespaced', 'Cluster']),
  verbs: z.array(z.string()),
  shortNames: z.array(z.string()).default([]),
  categories: z.array(z.string()).optional(),
});

/** Aggregated discovery lists a group's versions in order of preference. */
const Group = z.object({
  metadata: z.object({ name: z.string().default('') }),
  versions: z.array(z.object({ version: z.string(), resources: z.array(Resource) })),
});
type Group = z.infer<typeof Group>;

function storedKinds({ metadata, versions }: Group): KindInfo[] {
  const kinds = new Map<string, KindInfo>();
  for (const { version, resources } of versions) {
    for (const { resource, responseKind, scope, verbs, shortNames, categories } of resources) {
      if (!verbsOfStoredKinds.every((verb) => verbs.includes(verb))) continue;
      const kind = kinds.get(resource) ?? {
        group: metadata.name,
        kind: responseKind.kind,
        plural: resource,
        namespaced: scope === 'Namespaced',
        versions: [],
        shortNames,
        categories,
      };
      kind.versions.push(version);
      kinds.set(resource, kind);
    }
  }
  return [...kinds.values()];
}

/** The kinds whose objects the server stores. */
export async function readKinds(read: Read): Promise<KindInfo[]> {
  const aggregated = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
  const documents = await Promise.all(['/api', '/apis'].map((path) => read(path, aggregated)));
  return documents
    .flatMap((document) => z.array(Group).parse(document.items))
    .flatMap(storedKinds)
    .sort((a, b) => a.group.localeCompare(b.group, 'en') || a.kind.localeCompare(b.kind, 'en'));
}
