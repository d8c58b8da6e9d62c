import {
  applySpecSchema,
  clusterSpecSchema,
  healthRuleSpecSchema,
  overrideSpecSchema,
  propagationSpecSchema,
  rolloutSpecSchema,
} from '@flotilla/core';
import { hubKinds, isJsonObject, isKind, joinApiVersion, listAt, mapAt, omit, parseJson } from '@flotilla/core';
import type { GroupKind, Json, JsonObject, KindInfo } from '@flotilla/core';
import { z } from 'zod';
import { fieldDescriptions, kindDescriptions } from './policies/descriptions.ts';

type Dialect = 'openapi-3.0' | 'draft-7';

const policySpecs = new Map<KindInfo, z.ZodType>([
  [hubKinds.propagationPolicy, propagationSpecSchema],
  [hubKinds.clusterPropagationPolicy, propagationSpecSchema],
  [hubKinds.overridePolicy, overrideSpecSchema],
  [hubKinds.clusterOverridePolicy, overrideSpecSchema],
  [hubKinds.applyPolicy, applySpecSchema],
  [hubKinds.clusterApplyPolicy, applySpecSchema],
  [hubKinds.rolloutPolicy, rolloutSpecSchema],
  [hubKinds.clusterRolloutPolicy, rolloutSpecSchema],
  [hubKinds.healthRule, healthRuleSpecSchema],
]);

function descriptionAt(path: string[]): string | undefined {
  return path.map((_, from) => fieldDescriptions[path.slice(from).join('.')]).find(Boolean);
}

/** zod writes a nullable type as a choice, whose first is the widest here, and bounds every integer by what a double holds. */
function simplified(given: JsonObject): JsonObject {
  const choices = listAt(given, 'anyOf').filter(isJsonObject);
  const node = omit(given, [
    '$schema',
    'propertyNames',
    ...['minimum', 'maximum'].filter((bound) => Math.abs(Number(given[bound])) === Number.MAX_SAFE_INTEGER),
  ]);
  const [first = {}] = choices;
  if (choices.length === 0) return node;
  const inner = simplified(first);
  const isNullable = choices.some(({ type }) => type === 'null');
  return { ...inner, ...(isNullable && { nullable: true }) };
}

/** Gives each field its description. JSON Schema has no `nullable`, but a list of types. */
function finished(given: Json | undefined, path: string[], dialect: Dialect): JsonObject {
  const { nullable, ...node } = simplified(mapAt(given));
  const fields = Object.entries(mapAt(node, 'properties')).map(([name, field]) => [
    name,
    { description: descriptionAt([...path, name]), ...finished(field, [...path, name], dialect) },
  ]);
  const orNull = (list: Json[]) => [...list, null];
  return {
    ...node,
    ...(node.properties && { properties: Object.fromEntries(fields) }),
    ...(node.items && { items: finished(node.items, path, dialect) }),
    ...(nullable && dialect === 'draft-7' && node.type && { type: [node.type, 'null'] }),
    ...(nullable && dialect === 'draft-7' && Array.isArray(node.enum) && { enum: orNull(node.enum) }),
  };
}

const anyMap = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** The schema of one of the hub's own kinds, without `apiVersion`, `kind` and `metadata`. */
export function hubKindSchema(kind: GroupKind, dialect: Dialect): JsonObject {
  const policySpec = [...policySpecs].find(([known]) => isKind(kind, known))?.[1];
  const spec = isKind(kind, hubKinds.cluster) ? clusterSpecSchema : policySpec;
  const shape = spec
    ? parseJson(JSON.stringify(z.toJSONSchema(spec, { target: 'draft-7', unrepresentable: 'any' })))
    : anyMap;
  const root = {
    type: 'object',
    properties: { spec: shape, status: anyMap },
    ...(policySpec && { required: ['spec'] }),
  };
  return { description: kindDescriptions[kind.kind], ...finished(root, [], dialect) };
}

const strings = { type: ['object', 'null'], additionalProperties: { type: 'string' } };

const metadata = {
  type: 'object',
  required: ['name'],
  properties: { name: { type: 'string' }, namespace: { type: 'string' }, labels: strings, annotations: strings },
};

/** A JSON Schema of each policy kind, by the path under which it is shipped. */
export function editorSchemas(): Map<string, JsonObject> {
  const files = [...policySpecs.keys()].map((info): [string, JsonObject] => {
    const {
      group,
      kind,
      versions: [version = ''],
    } = info;
    const root = hubKindSchema(info, 'draft-7');
    const heading = { apiVersion: { const: joinApiVersion(group, version) }, kind: { const: kind }, metadata };
    const schema = {
      $schema: 'http://json-schema.org/draft-07/schema#',
      title: kind,
      ...root,
      properties: { ...heading, ...mapAt(root, 'properties'), status: { type: 'object' } },
      required: [...Object.keys(heading), 'spec'],
      additionalProperties: false,
    };
    return [`${group}/${kind.toLowerCase()}_${version}.json`, schema];
  });
  return new Map(files);
}
