import { createHash } from 'node:crypto';
import { compareText, kindKey, listAt, sleep, stringAt } from '@flotilla/core';
import type { GroupKind, Json, KindInfo } from '@flotilla/core';
import { MemberError, type MemberConnection } from './connection.ts';
import { Scales } from './scales.ts';

/** What a member serves, at one moment. */
export class ServedKinds {
  readonly #byKind: Map<string, KindInfo>;
  readonly hash: string;

  constructor(
    /** The kinds whose objects can be listed and deleted. */
    readonly all: KindInfo[],
    /** Groups whose API server does not answer, so that their kinds are not known. */
    readonly unavailableGroups: string[],
  ) {
    this.#byKind = new Map(all.map((kind) => [kindKey(kind), kind]));
    this.hash = createHash('sha256').update(JSON.stringify(all)).digest('hex');
  }

  find(kind: GroupKind): KindInfo | undefined {
    return this.#byKind.get(kindKey(kind));
  }
}

const aggregated = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join(',');

const strings = (list: Json[]) => list.filter((item) => typeof item === 'string');
const isScale = (subresource: Json) => stringAt(subresource, 'subresource') === 'scale';

export async function discover(connection: MemberConnection, scales = new Scales(connection)): Promise<ServedKinds> {
  const read = (path: string) =>
    connection.send({ method: 'GET', path, accept: `${aggregated},application/json`, urgent: true });
  // Removals go by what is absent from this list, so the member must be ready both before and after it.
  await connection.requireReady();
  // In turn, since a second connection costs more than the wait.
  const documents = [await read('/api'), await read('/apis')];
  await connection.requireReady();
  if (documents.some(({ kind }) => kind !== 'APIGroupDiscoveryList')) {
    throw new MemberError('The cluster serves no aggregated discovery. Flotilla needs Kubernetes 1.27 or newer.', 406);
  }

  const kinds = new Map<string, KindInfo>();
  const scalable = new Set<KindInfo>();
  const unavailable = new Set<string>();
  for (const item of documents.flatMap((document) => listAt(document, 'items'))) {
    const group = stringAt(item, 'metadata', 'name') ?? '';
    for (const version of listAt(item, 'versions')) {
      if (stringAt(version, 'freshness') === 'Stale') unavailable.add(group);
      for (const resource of listAt(version, 'resources')) {
        const kind = stringAt(resource, 'responseKind', 'kind');
        const verbs = listAt(resource, 'verbs');
        if (!kind || !verbs.includes('list') || !verbs.includes('delete')) continue;
        const categories = strings(listAt(resource, 'categories'));
        const info = kinds.get(kindKey({ group, kind })) ?? {
          group,
          kind,
          plural: stringAt(resource, 'resource') ?? '',
          namespaced: stringAt(resource, 'scope') === 'Namespaced',
          versions: [],
          shortNames: strings(listAt(resource, 'shortNames')),
          ...(categories.length > 0 && { categories }),
        };
        info.versions.push(stringAt(version, 'version') ?? '');
        kinds.set(kindKey(info), info);
        if (listAt(resource, 'subresources').some(isScale)) scalable.add(info);
      }
    }
  }
  await Promise.all([...scalable].map(async (info) => (info.scales = await scales.of(info))));
  return new ServedKinds(
    [...kinds.values()].sort((a, b) => compareText(kindKey(a), kindKey(b))),
    [...unavailable],
  );
}

const shortestGapMs = 100;

/** Remembers a member's kinds. Callers that want them read anew share one read. */
export class Discovery {
  readonly #scales: Scales;
  #known: ServedKinds | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<ServedKinds> | undefined;

  constructor(
    private readonly connection: MemberConnection,
    private readonly onChange: (kinds: ServedKinds) => void,
  ) {
    this.#scales = new Scales(connection);
  }

  async known(): Promise<ServedKinds> {
    return this.#known ?? this.fresh();
  }

  /** From a read that starts after this call. */
  fresh(): Promise<ServedKinds> {
    return (this.#next ??= this.#last.then(() => {
      this.#next = undefined;
      const read = this.#read();
      this.#last = Promise.allSettled([read, sleep(shortestGapMs)]);
      return read;
    }));
  }

  async #read(): Promise<ServedKinds> {
    const kinds = await discover(this.connection, this.#scales);
    const changed = kinds.hash !== this.#known?.hash;
    this.#known = kinds;
    if (changed) this.onChange(kinds);
    return kinds;
  }
}
