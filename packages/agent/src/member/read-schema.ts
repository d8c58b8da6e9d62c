import { hash } from 'node:crypto';
import {
  isBuiltInGroup,
  isJsonObject,
  joinApiVersion,
  kinds,
  listAt,
  mapAt,
  pathOf,
  Schema,
  sleep,
  stringAt,
  stringifyJson,
  type Json,
  type JsonObject,
  type KindInfo,
} from '@flotilla/core';
import { unlessForbidden, unlessStatus, type Requester } from './connection.ts';
import { SharedValues } from './shared-values.ts';

const mostDocuments = 64;
const sharedReadTimeoutMs = 1000;

/**
 * OpenAPI documents by URL, which ends in the SHA-512 of the content. Members of one Kubernetes version share them.
 * undefined if the content had another hash, so that one member cannot give others its schemas.
 */
const documents = new Map<string, Promise<JsonObject | undefined>>();

/** A schema grows as its fields are visited, so members that share a document share its schemas too. */
const builtInSchemas = new WeakMap<JsonObject, Map<string, Schema>>();

const customSchemas = new SharedValues<Schema>();

/** The phrases by which a field's description says that it needs a feature gate. */
const gateWording = /feature[ -]?(gate|flag)|\b(alpha|beta)[ -](field|level|feature)|field is (in )?(alpha|beta)/i;

/** Descriptions are most of a document. They are dropped, leaving `x-gated` where one mentions a feature gate. */
function withoutDescriptions(node: Json | undefined): Json | undefined {
  if (!isJsonObject(node)) return node;
  const fields = Object.entries(node).filter(([key, value]) => key !== 'description' || typeof value !== 'string');
  const bare = Object.fromEntries(fields.map(([key, value]) => [key, withoutDescriptions(value)]));
  const isField = node.type !== undefined || node.allOf !== undefined;
  return isField && gateWording.test(stringAt(node, 'description') ?? '') ? { ...bare, 'x-gated': true } : bare;
}

/**
 * A kind's schema, or undefined if the member publishes none at the moment. For a custom kind this reads the CRD, if
 * the account may, since the OpenAPI document lags behind it.
 */
export async function readSchema(connection: Requester, kind: KindInfo, version: string): Promise<Schema | undefined> {
  // Undefined if the kind has no CRD; null if the account may not read CRDs.
  const crd = kind.group.includes('.')
    ? await connection
        .get(pathOf(kinds.crd, { name: `${kind.plural}.${kind.group}` }))
        .catch((error: unknown) => unlessForbidden(error) ?? null)
    : undefined;
  if (crd) {
    const served = listAt(crd, 'spec', 'versions').find((candidate) => stringAt(candidate, 'name') === version);
    const root = mapAt(withoutDescriptions(served), 'schema', 'openAPIV3Schema');
    const hasStatus = isJsonObject(mapAt(served, 'subresources').status);
    return customSchemas.get(hash('sha256', stringifyJson([root, hasStatus])), () => Schema.ofCustom(root, hasStatus));
  }
  const groupVersion = `${kind.group ? 'apis' : 'api'}/${joinApiVersion(kind.group, version)}`;
  const components = await readComponents(connection, groupVersion);
  const name = Object.keys(components).find((candidate) =>
    listAt(components, candidate, 'x-kubernetes-group-version-kind').some(
      (entry) => stringAt(entry, 'kind') === kind.kind && stringAt(entry, 'group') === kind.group,
    ),
  );
  if (!name) return undefined;
  return crd === null && !isBuiltInGroup(kind.group)
    ? Schema.ofCustom(mapAt(components, name))
    : builtInSchema(components, name);
}

function builtInSchema(components: JsonObject, name: string): Schema {
  const byName = builtInSchemas.get(components) ?? new Map<string, Schema>();
  const schema = byName.get(name) ?? Schema.ofBuiltIn(components, name);
  builtInSchemas.set(components, byName.set(name, schema));
  return schema;
}

async function readComponents(connection: Requester, groupVersion: string): Promise<JsonObject> {
  const url = stringAt(await connection.get('/openapi/v3'), 'paths', groupVersion, 'serverRelativeURL');
  if (!url) return {};
  // Wait only briefly for another member's read of the same document, since that member may hang.
  for (let shared; (shared = documents.get(url));) {
    const components = await Promise.race([shared, sleep(sharedReadTimeoutMs)]);
    if (components) return components;
    if (documents.get(url) === shared) break;
  }
  let hasItsHash = false;
  const onText = (text: string) => (hasItsHash = url.endsWith(`?hash=${hash('sha512', text).toUpperCase()}`));
  const read = connection
    .send({ method: 'GET', path: url, onText })
    .then((all) => mapAt(withoutDescriptions(mapAt(all, 'components')), 'schemas'));
  if (documents.size === mostDocuments) documents.clear();
  documents.set(
    url,
    read.then(
      (components) => (hasItsHash ? components : undefined),
      () => undefined,
    ),
  );
  // The index can be behind its documents. A URL with an outdated hash is redirected.
  return (await read.catch(unlessStatus(301, 404))) ?? {};
}
