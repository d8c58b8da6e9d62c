import { listAt, numberAt, stringAt, valueAt, type Json, type JsonObject } from '../json/value.ts';
import type { GroupKind } from '../objects/identity.ts';

export interface KindInfo extends GroupKind {
  plural: string;
  namespaced: boolean;
  /** Served versions, the preferred one first. */
  versions: string[];
  shortNames: string[];
  /** The groups that `kubectl get` takes in place of a kind, such as `all`. Absent if it is in none. */
  categories?: string[];
  /** For a custom resource, the versions that have a scale subresource. Absent if none has. */
  scales?: ScaleInfo[];
}

/** Where one version of a kind keeps its number of replicas. */
export interface ScaleInfo {
  version: string;
  /** The path of the replica count below `spec`. */
  path: string[];
  /** The schema's default for the replica count. */
  byDefault?: number;
}

const builtInScalable = new Set(['apps/Deployment', 'apps/ReplicaSet', 'apps/StatefulSet', '/ReplicationController']);

/** Where the `scale` subresource of this kind and version keeps the replica count. Undefined if there is none. */
export function scaleAt({ group, kind, scales }: KindInfo, version: string): ScaleInfo | undefined {
  if (builtInScalable.has(`${group}/${kind}`)) return { version, path: ['replicas'], byDefault: 1 };
  return scales?.find((scale) => scale.version === version);
}

/** Reads one entry of a CustomResourceDefinition's `spec.versions`. */
function scaleOfVersion(entry: Json): ScaleInfo | undefined {
  const version = stringAt(entry, 'name');
  const jsonPath = stringAt(entry, 'subresources', 'scale', 'specReplicasPath');
  if (!version || !jsonPath?.startsWith('.spec.')) return undefined;
  const path = jsonPath.split('.').slice(2);
  const inSchema = ['spec', ...path].flatMap((key) => ['properties', key]);
  const byDefault = numberAt(entry, 'schema', 'openAPIV3Schema', ...inSchema, 'default');
  return { version, path, ...(byDefault !== undefined && { byDefault }) };
}

/** The kind that a CustomResourceDefinition defines. Undefined if its group, kind or plural is missing. */
export function kindDefinedBy(crd: JsonObject): KindInfo | undefined {
  const group = stringAt(crd, 'spec', 'group');
  const kind = stringAt(crd, 'spec', 'names', 'kind');
  const plural = stringAt(crd, 'spec', 'names', 'plural');
  if (!group || !kind || !plural) return undefined;
  const served = listAt(crd, 'spec', 'versions').filter((version) => valueAt(version, 'served') === true);
  const isStored = (version: Json) => Number(valueAt(version, 'storage') === true);
  const scales = served.flatMap((version) => scaleOfVersion(version) ?? []);
  const categories = listAt(crd, 'spec', 'names', 'categories').filter((name) => typeof name === 'string');
  return {
    group,
    kind,
    plural,
    namespaced: stringAt(crd, 'spec', 'scope') !== 'Cluster',
    versions: served.sort((a, b) => isStored(b) - isStored(a)).flatMap((version) => stringAt(version, 'name') ?? []),
    shortNames: listAt(crd, 'spec', 'names', 'shortNames').filter((name) => typeof name === 'string'),
    ...(categories.length > 0 && { categories }),
    ...(scales.length > 0 && { scales }),
  };
}

/** For a custom resource whose definition the hub has not seen yet. */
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
