import { isBuiltInGroup, isJsonObject, mapAt, pathOf, valueAt, type JsonObject, type KindInfo } from '@flotilla/core';
import type { OpenApiSources } from '../backend.ts';
import { builtInDefinition, customDefinition, objectMeta, publishedDefinition } from '../schemas/definition.ts';
import type { Definition, KindVersion } from '../schemas/definition.ts';
import { typeTable } from '../schemas/tables.ts';
import { Components } from './components.ts';

const patchTypes = ['application/apply-patch+yaml', 'application/json-patch+json', 'application/merge-patch+json'];

/** The table says how a built-in type merges. Another server adds its descriptions, and the fields that are newer than the table. */
function described(own: JsonObject, published: JsonObject): JsonObject {
  const fields = Object.entries(mapAt(own, 'properties')).map(([name, field]) => [
    name,
    { description: valueAt(published, 'properties', name, 'description'), ...mapAt(field) },
  ]);
  const properties = { ...mapAt(published, 'properties'), ...Object.fromEntries(fields) };
  return { description: published.description, ...own, properties };
}

function typeNamed(name: string, published: JsonObject[]): JsonObject | undefined {
  const own = valueAt(typeTable().types, name);
  const others = published.map((types) => valueAt(types, name)).find(isJsonObject);
  return isJsonObject(own) ? described(own, others ?? {}) : others;
}

/** An API server adds these fields to the schema of a CRD. */
function withEnvelope(root: JsonObject): JsonObject {
  const properties = {
    ...mapAt(root, 'properties'),
    apiVersion: { type: 'string', description: 'The API group and version that the object is written in.' },
    kind: { type: 'string', description: 'The kind of the object.' },
    metadata: { $ref: objectMeta, description: 'Its name, namespace, labels and annotations.' },
  };
  return { ...root, properties };
}

const undefinedKind = {
  type: 'object',
  description: 'The hub has no schema of this kind: no CRD on the hub defines it, and no member has answered for it.',
  'x-kubernetes-preserve-unknown-fields': true,
};

function definitionOf(kind: KindVersion, sources: OpenApiSources): Pick<Definition, 'root' | 'name'> {
  const { crds, published } = sources;
  const root = sources.ownSchema?.(kind);
  if (root) return { root };
  const own = isBuiltInGroup(kind.group) ? builtInDefinition(kind) : customDefinition(crds, kind);
  return own ?? published.map((types) => publishedDefinition(types, kind)).find(Boolean) ?? { root: undefinedKind };
}

/** Clients learn from the `fieldValidation` parameter that the server checks fields, and from the media types how to patch. */
function patchOperation({ group }: KindVersion): JsonObject {
  const mediaTypes = isBuiltInGroup(group) ? [...patchTypes, 'application/strategic-merge-patch+json'] : patchTypes;
  const query = (name: string, type: string) => ({ name, in: 'query', schema: { type } });
  return {
    parameters: [
      ...['dryRun', 'fieldManager', 'fieldValidation'].map((name) => query(name, 'string')),
      query('force', 'boolean'),
    ],
    requestBody: { required: true, content: Object.fromEntries(mediaTypes.map((type) => [type, { schema: {} }])) },
  };
}

/** The path of a kind's collection and that of one object, with OpenAPI's placeholders. */
export function pathsOf(kind: KindInfo, version: string): [collection: string, object: string] {
  const collection = decodeURI(pathOf(kind, { version, namespace: '{namespace}' }));
  return [collection, `${collection}/{name}`];
}

function pathItems(info: KindInfo, kind: KindVersion, typeName: string, isReadOnly = false): JsonObject {
  const schema = { $ref: `#/components/schemas/${typeName}` };
  const operation = (action: string, rest: JsonObject = {}) => ({
    'x-kubernetes-action': action,
    'x-kubernetes-group-version-kind': { ...kind },
    responses: {
      200: { description: 'OK', ...(action !== 'list' && { content: { 'application/json': { schema } } }) },
    },
    ...rest,
  });
  const step = (name: string) => ({ name, in: 'path', required: true, schema: { type: 'string' } });
  const scope = info.namespaced ? [step('namespace')] : [];
  const [collection, object] = pathsOf(info, kind.version);
  return {
    [collection]: { parameters: scope, get: operation('list') },
    [object]: {
      parameters: [...scope, step('name')],
      get: operation('get'),
      ...(!isReadOnly && { patch: operation('patch', patchOperation(kind)) }),
    },
  };
}

/** The OpenAPI v3 document of one API version. */
export function documentV3(sources: OpenApiSources): JsonObject {
  const { version, kinds, published } = sources;
  const components = new Components((name) => typeNamed(name, published));
  const paths: JsonObject = {};
  for (const info of kinds) {
    const kind = { group: info.group, kind: info.kind, version };
    const { root, name } = definitionOf(kind, sources);
    const typeName = name ?? [...kind.group.split('.').reverse(), version, kind.kind].join('.');
    const node = (name && typeNamed(name, published)) || withEnvelope(root);
    components.add(typeName, node, { 'x-kubernetes-group-version-kind': [kind] });
    Object.assign(paths, pathItems(info, kind, typeName, sources.isReadOnly?.(kind)));
  }
  return { openapi: '3.0.0', info: { title: 'Flotilla', version }, paths, components: { schemas: components.schemas } };
}
