import { joinApiVersion, type JsonObject, type KindInfo } from '@flotilla/core';
import { isReadOnly } from '../kinds/writable.ts';
import { noSuchPath } from './route.ts';

const readVerbs = ['get', 'list', 'watch'];
const allVerbs = ['create', 'delete', ...readVerbs, 'patch', 'update'];

function groupDocument(kinds: KindInfo[], group: string): JsonObject {
  const names = new Set(kinds.filter((kind) => kind.group === group).flatMap((kind) => kind.versions));
  const versions = [...names].map((version) => ({ groupVersion: joinApiVersion(group, version), version }));
  return { name: group, versions, preferredVersion: versions[0] };
}

/** The documents at `/apis`, `/api`, `/apis/GROUP` and each group's versions. */
export function discoveryDocument(
  kinds: KindInfo[],
  group: string | undefined,
  version: string | undefined,
): JsonObject {
  if (group === undefined) {
    const groups = [...new Set(kinds.filter(({ versions }) => versions.length > 0).map((kind) => kind.group))].filter(
      Boolean,
    );
    return { apiVersion: 'v1', kind: 'APIGroupList', groups: groups.map((name) => groupDocument(kinds, name)) };
  }
  const served = kinds.filter(
    (kind) => kind.group === group && (version === undefined || kind.versions.includes(version)),
  );
  if (served.length === 0) throw noSuchPath();
  if (version === undefined) {
    return group === ''
      ? { kind: 'APIVersions', versions: ['v1'] }
      : { apiVersion: 'v1', kind: 'APIGroup', ...groupDocument(kinds, group) };
  }
  const resources = served.map((kind) => ({
    name: kind.plural,
    singularName: kind.kind.toLowerCase(),
    kind: kind.kind,
    namespaced: kind.namespaced,
    shortNames: kind.shortNames,
    verbs: isReadOnly(kind) ? readVerbs : allVerbs,
  }));
  return { apiVersion: 'v1', kind: 'APIResourceList', groupVersion: joinApiVersion(group, version), resources };
}
