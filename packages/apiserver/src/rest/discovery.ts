import { joinApiVersion, scaleAt, type JsonObject, type KindInfo } from '@flotilla/core';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { ObjectReader } from '../backend.ts';
import { noSuchPath } from '../http/server.ts';

const readVerbs = ['get', 'list', 'watch'];
const allVerbs = ['create', 'delete', ...readVerbs, 'patch', 'update'];
const scale = { group: 'autoscaling', version: 'v1', kind: 'Scale' };
const scaleVerbs = ['get', 'patch', 'update'];

type ListedKind = KindInfo & { verbs: string[] };

/** The fields that plain and aggregated discovery have in common. */
const traitsOf = ({ shortNames, categories, verbs }: ListedKind) => ({ shortNames, categories, verbs });

const groupsOf = (kinds: ListedKind[]) => [...new Set(kinds.map(({ group }) => group))];

/** The preferred version comes first. */
const versionsOf = (kinds: ListedKind[], group: string) => [
  ...new Set(kinds.filter((kind) => kind.group === group).flatMap((kind) => kind.versions)),
];

const servedIn = (kinds: ListedKind[], group: string, version: string) =>
  kinds.filter((kind) => kind.group === group && kind.versions.includes(version));

function groupDocument(kinds: ListedKind[], group: string): JsonObject {
  const versions = versionsOf(kinds, group).map((version) => ({
    groupVersion: joinApiVersion(group, version),
    version,
  }));
  return { name: group, versions, preferredVersion: versions[0] };
}

function resourceList(kinds: ListedKind[], group: string, version: string): JsonObject {
  const resources = servedIn(kinds, group, version).flatMap((info): JsonObject[] => {
    const { plural: name, kind, namespaced } = info;
    const own = { name, singularName: kind.toLowerCase(), kind, namespaced, ...traitsOf(info) };
    if (!scaleAt(info, version)) return [own];
    return [own, { name: `${name}/scale`, singularName: '', namespaced, ...scale, verbs: scaleVerbs }];
  });
  if (resources.length === 0) throw noSuchPath();
  return { apiVersion: 'v1', kind: 'APIResourceList', groupVersion: joinApiVersion(group, version), resources };
}

function plainDocument(kinds: ListedKind[], [group, version]: string[]): JsonObject {
  if (group === undefined) {
    const groups = groupsOf(kinds).filter(Boolean);
    return { apiVersion: 'v1', kind: 'APIGroupList', groups: groups.map((name) => groupDocument(kinds, name)) };
  }
  if (version !== undefined) return resourceList(kinds, group, version);
  if (group === '') return { kind: 'APIVersions', versions: ['v1'], serverAddressByClientCIDRs: [] };
  if (!groupsOf(kinds).includes(group)) throw noSuchPath();
  return { apiVersion: 'v1', kind: 'APIGroup', ...groupDocument(kinds, group) };
}

/** Every version and kind of these groups, which saves a client a request for each version. */
function aggregatedDocument(kinds: ListedKind[]): JsonObject {
  const resource = (kind: ListedKind, version: string) => ({
    resource: kind.plural,
    singularResource: kind.kind.toLowerCase(),
    responseKind: { group: kind.group, version, kind: kind.kind },
    scope: kind.namespaced ? 'Namespaced' : 'Cluster',
    subresources: scaleAt(kind, version) && [{ subresource: 'scale', responseKind: scale, verbs: scaleVerbs }],
    ...traitsOf(kind),
  });
  const items = groupsOf(kinds).map((group) => ({
    metadata: { name: group },
    versions: versionsOf(kinds, group).map((version) => ({
      version,
      freshness: 'Current',
      resources: servedIn(kinds, group, version).map((kind) => resource(kind, version)),
    })),
  }));
  return { apiVersion: 'apidiscovery.k8s.io/v2', kind: 'APIGroupDiscoveryList', metadata: {}, items };
}

const aggregatedType = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';

/** Answers at `/api`, `/apis`, `/apis/GROUP` and each group's versions. */
export function sendDiscovery(
  request: FastifyRequest,
  reply: FastifyReply,
  reader: ObjectReader,
  steps: string[],
): FastifyReply {
  const kinds = reader
    .discoverable()
    .filter(({ versions }) => versions.length > 0)
    .map((kind) => ({ ...kind, verbs: reader.kinds.isReadOnly(kind) ? readVerbs : allVerbs }));
  const isCore = steps[0] === '';
  const isRoot = steps.length === (isCore ? 1 : 0);
  void reply.header('vary', 'Accept, User-Agent');
  if (!isRoot || !request.headers.accept?.includes(aggregatedType)) return reply.send(plainDocument(kinds, steps));
  const document = aggregatedDocument(kinds.filter(({ group }) => (group === '') === isCore));
  // As bytes, since Fastify rewrites the media type of a string, and some clients compare it as text.
  return reply.header('content-type', aggregatedType).send(Buffer.from(JSON.stringify(document)));
}
