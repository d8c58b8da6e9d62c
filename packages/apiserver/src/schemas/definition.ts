import {
  isKind,
  joinApiVersion,
  kindDefinedBy,
  listAt,
  mapAt,
  splitApiVersion,
  stringAt,
  valueAt,
} from '@flotilla/core';
import type { GroupKind, Json, JsonObject, Resource } from '@flotilla/core';
import { typeTable } from './tables.ts';

export interface KindVersion extends GroupKind {
  version: string;
}

/** One version of a kind in OpenAPI. */
export interface Definition {
  root: JsonObject;
  /** The named types that it may refer to. */
  types: JsonObject;
  /** The name of `root` among `types`. Absent for a CRD's schema. */
  name?: string;
}

export const objectMeta = 'io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta';

export function kindVersionOf({ apiVersion, kind }: Pick<Resource, 'apiVersion' | 'kind'>): KindVersion {
  return { ...splitApiVersion(apiVersion), kind };
}

export const apiVersionOf = ({ group, version }: KindVersion): string => joinApiVersion(group, version);

/** The name of the type that a node refers to. */
export function referenceOf(node: JsonObject): string | undefined {
  const reference = stringAt(node, '$ref') ?? stringAt(node, 'allOf', 0, '$ref');
  return reference?.slice(reference.lastIndexOf('/') + 1);
}

export function builtInDefinition(kind: KindVersion): Definition | undefined {
  const { kinds, types } = typeTable();
  const name = kinds[`${apiVersionOf(kind)}/${kind.kind}`];
  return name === undefined ? undefined : { root: mapAt(types, name), types, name };
}

const kindVersionParts = ['kind', 'group', 'version'] as const;

/** From the `components.schemas` of an API server's document. */
export function publishedDefinition(types: JsonObject, wanted: KindVersion): Definition | undefined {
  const isWanted = (entry: Json) => kindVersionParts.every((part) => stringAt(entry, part) === wanted[part]);
  const name = Object.keys(types).find((one) => listAt(types, one, 'x-kubernetes-group-version-kind').some(isWanted));
  return name === undefined ? undefined : { root: mapAt(types, name), types, name };
}

const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** From the first of these CRDs that serves the kind in that version. */
export function customDefinition(crds: readonly JsonObject[], kind: KindVersion): Definition | undefined {
  for (const crd of crds) {
    if (stringAt(crd, 'spec', 'names', 'kind') !== kind.kind) continue;
    const defined = kindDefinedBy(crd);
    if (!defined || !isKind(defined, kind) || !defined.versions.includes(kind.version)) continue;
    const served = listAt(crd, 'spec', 'versions').find((entry) => stringAt(entry, 'name') === kind.version);
    const hasSchema = valueAt(served, 'schema', 'openAPIV3Schema') && !valueAt(crd, 'spec', 'preserveUnknownFields');
    return { root: hasSchema ? mapAt(served, 'schema', 'openAPIV3Schema') : anything, types: {} };
  }
  return undefined;
}
