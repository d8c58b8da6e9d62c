import { Fault, isBuiltInGroup, isHubGroup, type KindInfo } from '@flotilla/core';
import type { KindRegistry } from '../../../hub/src/kinds/registry.ts';

/** What a Kubernetes REST path names. */
export interface Route {
  group: string;
  version: string;
  plural: string;
  namespace: string | undefined;
  name: string | undefined;
  /** `status` can only be read, and gives the whole object. */
  subresource?: 'scale' | 'status';
}

export function noSuchPath(): Fault {
  return new Fault('NotFound', 'The hub serves nothing at this path. /apis lists what it does serve.');
}

/** The steps after `/api` or `/apis`, with the core group as an empty first step. */
export function stepsOf(url: string): string[] {
  const [root, ...steps] = (url.split('?')[0] ?? '').split('/').filter(Boolean).map(decodeURIComponent);
  return root === 'api' ? ['', ...steps] : steps;
}

export function parseRoute([group, version, ...rest]: string[]): Route {
  const isNamespaced = rest[0] === 'namespaces' && rest.length > 2 && !(group === '' && rest[2] === 'status');
  const [plural, name, subresource, ...deeper] = rest.slice(isNamespaced ? 2 : 0);
  if (group === undefined || !version || !plural || deeper.length > 0) throw noSuchPath();
  if (subresource !== undefined && subresource !== 'scale' && subresource !== 'status') throw noSuchPath();
  return { group, version, plural, namespace: isNamespaced ? rest[1] : undefined, name, subresource };
}

/** The kind at a route. Nothing if it may be a custom kind whose CRD has yet to come. */
export function kindAt(kinds: KindRegistry, { group, version, plural, namespace }: Route): KindInfo | undefined {
  const kind = kinds.findByPlural(group, plural, version);
  if (kind ? namespace !== undefined && !kind.namespaced : isBuiltInGroup(group) || isHubGroup(group))
    throw noSuchPath();
  return kind;
}
