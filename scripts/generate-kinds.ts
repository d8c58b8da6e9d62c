/** Writes core's table of built-in kinds from the discovery of a real API server. */
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startFleet, type LocalCluster } from '@flotilla/sandbox';
import { Agent, request } from 'undici';
import { z } from 'zod';

const table = new URL('../packages/core/src/kinds/built-in.json', import.meta.url);
const verbsOfStoredKinds = ['create', 'get', 'patch', 'delete'];

const Resource = z.object({
  resource: z.string(),
  responseKind: z.object({ kind: z.string() }),
  scope: z.enum(['Namespaced', 'Cluster']),
  verbs: z.array(z.string()),
  shortNames: z.array(z.string()).default([]),
});

/** Aggregated discovery lists a group's versions in order of preference. */
const Group = z.object({
  metadata: z.object({ name: z.string().default('') }),
  versions: z.array(z.object({ version: z.string(), resources: z.array(Resource) })),
});
type Group = z.infer<typeof Group>;

interface Kind {
  group: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  versions: string[];
  shortNames: string[];
}

async function discover(cluster: LocalCluster): Promise<Group[]> {
  const dispatcher = new Agent({ connect: { ca: cluster.certificateAuthority } });
  const headers = {
    authorization: `Bearer ${cluster.token}`,
    accept: 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList',
  };
  const groups: Group[] = [];
  for (const path of ['/api', '/apis']) {
    const { body } = await request(cluster.server + path, { dispatcher, headers });
    groups.push(...z.object({ items: z.array(Group) }).parse(await body.json()).items);
  }
  await dispatcher.close();
  return groups;
}

function storedKinds({ metadata, versions }: Group): Kind[] {
  const kinds = new Map<string, Kind>();
  for (const { version, resources } of versions) {
    for (const { resource, responseKind, scope, verbs, shortNames } of resources) {
      if (!verbsOfStoredKinds.every((verb) => verbs.includes(verb))) continue;
      const kind = kinds.get(resource) ?? {
        group: metadata.name,
        kind: responseKind.kind,
        plural: resource,
        namespaced: scope === 'Namespaced',
        versions: [],
        shortNames,
      };
      kind.versions.push(version);
      kinds.set(resource, kind);
    }
  }
  return [...kinds.values()];
}

const directory = await mkdtemp(join(tmpdir(), 'flotilla-kinds-'));
const fleet = await startFleet({
  names: ['reference'],
  directory,
  onInstall: (packages) => console.error(`Installing ${packages.join(', ')} from conda-forge...`),
});
try {
  const groups = await Promise.all(fleet.clusters.map(discover));
  const kinds = groups
    .flat()
    .flatMap(storedKinds)
    .sort((a, b) => a.group.localeCompare(b.group, 'en') || a.kind.localeCompare(b.kind, 'en'));
  await writeFile(table, `[\n${kinds.map((kind) => `  ${JSON.stringify(kind)}`).join(',\n')}\n]\n`);
  console.log(`Wrote ${kinds.length} kinds.`);
} finally {
  await fleet.stop();
  await rm(directory, { recursive: true });
}
