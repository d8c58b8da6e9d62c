import type { Kinds } from '@flotilla/apiserver';
import {
  builtInKinds,
  groupKindOf,
  isBuiltInGroup,
  isHubGroup,
  isKind,
  isTemplateKind,
  kindKey,
  lazy,
  splitApiVersion,
} from '@flotilla/core';
import type { GroupKind, KindInfo } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { isReadOnly, ownKinds } from './index.ts';
import { kindsOfStoredCrds } from './stored.ts';

const ownNames = ownKinds.map(({ names }) => names);

/** The kinds that the hub knows at one moment. */
export class KindRegistry implements Kinds {
  readonly isReadOnly = isReadOnly;
  /** The most trusted first. Each is read only if the ones before it have no answer. */
  readonly #sources: (() => readonly KindInfo[])[];

  /** @param arriving Kinds that CRDs in the same apply define. */
  constructor(reader: Reader, arriving: readonly KindInfo[] = []) {
    const ofTemplates = (read: () => readonly KindInfo[]) => lazy(() => read().filter(isTemplateKind));
    this.#sources = [
      () => ownNames,
      ofTemplates(() => builtInKinds),
      ofTemplates(() => arriving),
      ofTemplates(() => kindsOfStoredCrds(reader)),
      ofTemplates(() => reader.all('discoveries').flatMap((discovery) => discovery.kinds)),
      ofTemplates(() => reader.terms('objects', 'kind').flatMap((term) => kindOfStored(reader, term))),
    ];
  }

  find(kind: GroupKind, version?: string): KindInfo | undefined {
    return this.#first((info) => isKind(info, kind), version);
  }

  findByPlural(group: string, plural: string, version?: string): KindInfo | undefined {
    return this.#first((info) => info.group === group && info.plural === plural, version);
  }

  isExtensible(group: string): boolean {
    return !isHubGroup(group) && !isBuiltInGroup(group);
  }

  /** Each kind once, with the versions of every source. */
  all(): KindInfo[] {
    const merged = new Map<string, KindInfo>();
    for (const info of this.#sources.flatMap((source) => source())) {
      const first = merged.get(kindKey(info)) ?? info;
      merged.set(kindKey(info), { ...first, versions: [...new Set([...first.versions, ...info.versions])] });
    }
    return [...merged.values()];
  }

  #first(matches: (info: KindInfo) => boolean, version: string | undefined): KindInfo | undefined {
    let first: KindInfo | undefined;
    for (const source of this.#sources) {
      for (const info of source().filter(matches)) {
        first ??= info;
        if (version === undefined || info.versions.includes(version)) return first;
      }
    }
    return undefined;
  }
}

/** A custom resource may come before its definition. Until then, its kind is known from the objects themselves. */
function kindOfStored(reader: Reader, term: string): KindInfo[] {
  const objects = reader.find('objects', 'kind', term);
  const versions = [...new Set(objects.map(({ body }) => splitApiVersion(body.apiVersion).version))];
  return objects.slice(0, 1).map(({ body, plural }) => ({
    ...groupKindOf(body),
    plural,
    namespaced: body.metadata.namespace !== undefined,
    versions,
    shortNames: [],
  }));
}
