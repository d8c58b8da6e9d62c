import { stringAt, type Json } from '../json/value.ts';
import type { Resource } from './resource.ts';

export interface GroupKind {
  group: string;
  kind: string;
}

/** An object's identity. The namespace of a cluster-scoped object is empty. */
export interface ObjectRef extends GroupKind {
  namespace: string;
  name: string;
}

/** A ref as a map key. It is a JSON array, so different refs never get the same key. */
export type ObjectKey = string;

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export function joinApiVersion(group: string, version: string): string {
  return group === '' ? version : `${group}/${version}`;
}

export function groupKindOf({ apiVersion, kind }: { apiVersion: string; kind: string }): GroupKind {
  return { group: splitApiVersion(apiVersion).group, kind };
}

export function refOf(resource: Resource): ObjectRef {
  const { group, kind } = groupKindOf(resource);
  return { group, kind, namespace: resource.metadata.namespace ?? '', name: resource.metadata.name };
}

export function keyOf({ group, kind, namespace, name }: ObjectRef): ObjectKey {
  return JSON.stringify([group, kind, namespace, name]);
}

export function refOfKey(key: ObjectKey): ObjectRef {
  const [group, kind, namespace, name]: [string, string, string, string] = JSON.parse(key);
  return { group, kind, namespace, name };
}

export function kindKey({ group, kind }: GroupKind): string {
  return JSON.stringify([group, kind]);
}

export function isKind(candidate: GroupKind, { group, kind }: GroupKind): boolean {
  return candidate.kind === kind && candidate.group === group;
}

/** A type guard for resources that the hub has admitted, whose kind therefore tells their shape. */
export function guardFor<T extends Resource>(...kinds: GroupKind[]) {
  return (resource: Resource): resource is T =>
    kinds.some(({ group, kind }) => resource.kind === kind && groupKindOf(resource).group === group);
}

/** `Deployment/shop/web`, or `ClusterRole/viewer`. For people; it is not a key. */
export function describeRef({ kind, namespace, name }: ObjectRef): string {
  return namespace === '' ? `${kind}/${name}` : `${kind}/${namespace}/${name}`;
}

export function describeKey(key: ObjectKey): string {
  return describeRef(refOfKey(key));
}

/** Like `describeRef`, for a value that has not been validated and may lack a kind or a name. */
export function describeValue(value: Json): string {
  const [kind = 'Object', name] = [stringAt(value, 'kind'), stringAt(value, 'metadata', 'name')];
  const namespace = stringAt(value, 'metadata', 'namespace') ?? '';
  return (name ? describeRef({ group: '', kind, namespace, name }) : kind).slice(0, 400);
}
