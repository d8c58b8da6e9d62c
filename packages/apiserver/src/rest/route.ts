import { describeRef, Fault, type KindInfo, type ObjectRef } from '@flotilla/core';
import type { Kinds } from '../backend.ts';
import { noSuchPath } from '../http/server.ts';

/** What a Kubernetes REST path names. */
export interface Route {
  group: string;
  version: string;
  plural: string;
  namespace?: string;
  name?: string;
  /** `status` can only be read, and gives the whole object. */
  subresource?: 'scale' | 'status';
}

export function notFound(ref: ObjectRef): Fault {
  return new Fault('NotFound', `${describeRef(ref)} not found`);
}

export function parseRoute([group, version, ...rest]: string[]): Route {
  const isNamespaced = rest[0] === 'namespaces' && rest.length > 2 && !(group === '' && rest[2] === 'status');
  const [plural, name, subresource, ...deeper] = rest.slice(isNamespaced ? 2 : 0);
  if (group === undefined || !version || !plural || deeper.length > 0) throw noSuchPath();
  if (subresource !== undefined && subresource !== 'scale' && subresource !== 'status') throw noSuchPath();
  return { group, version, plural, namespace: isNamespaced ? rest[1] : undefined, name, subresource };
}

/** The kind at a route. undefined if it may be a custom kind whose CRD has yet to come. */
export function kindAt(kinds: Kinds, { group, version, plural, namespace }: Route): KindInfo | undefined {
  const kind = kinds.findByPlural(group, plural, version);
  if (kind ? namespace !== undefined && !kind.namespaced : !kinds.isExtensible(group)) throw noSuchPath();
  return kind;
}
