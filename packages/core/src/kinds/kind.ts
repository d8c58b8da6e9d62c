import { listAt, stringAt, valueAt, type JsonObject } from '../json/value.ts';
import type { GroupKind } from '../objects/identity.ts';

export interface KindInfo extends GroupKind {
  plural: string;
  namespaced: boolean;
  /** Served versions, the preferred one first. */
  versions: string[];
  shortNames: string[];
}

/** The kind that a CustomResourceDefinition defines, unless it lacks what names one. */
export function kindDefinedBy(crd: JsonObject): KindInfo | undefined {
  const group = stringAt(crd, 'spec', 'group');
  const kind = stringAt(crd, 'spec', 'names', 'kind');
  const plural = stringAt(crd, 'spec', 'names', 'plural');
  if (!group || !kind || !plural) return undefined;
  const served = listAt(crd, 'spec', 'versions').filter((version) => valueAt(version, 'served') === true);
  const isStored = (version: (typeof served)[number]) => Number(valueAt(version, 'storage') === true);
  return {
    group,
    kind,
    plural,
    namespaced: stringAt(crd, 'spec', 'scope') !== 'Cluster',
    versions: served.sort((a, b) => isStored(b) - isStored(a)).flatMap((version) => stringAt(version, 'name') ?? []),
    shortNames: listAt(crd, 'spec', 'names', 'shortNames').filter((name) => typeof name === 'string'),
  };
}

/** For a custom resource that comes before its definition. */
export function guessPlural(kind: string): string {
  const name = kind.toLowerCase();
  if (/[^aeiou]y$/.test(name)) return `${name.slice(0, -1)}ies`;
  return /(s|x|ch|sh)$/.test(name) ? `${name}es` : `${name}s`;
}

export interface Location {
  /** The kind's preferred version if absent. */
  version?: string;
  /** All namespaces if absent or empty. */
  namespace?: string;
  /** The collection if absent. */
  name?: string;
}

/** The REST path of an object or a collection, on the hub and on a member alike. */
export function pathOf(kind: KindInfo, { version = kind.versions[0], namespace, name }: Location = {}): string {
  const steps = [
    ...(kind.group === '' ? ['api'] : ['apis', kind.group]),
    version,
    ...(kind.namespaced && namespace ? ['namespaces', namespace] : []),
    kind.plural,
    name,
  ];
  return steps.flatMap((step) => (step === undefined ? [] : `/${encodeURIComponent(step)}`)).join('');
}
