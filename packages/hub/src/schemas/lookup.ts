import { isBuiltInGroup, isHubGroup, kindKey, kinds, Schema, type GroupKind, type JsonObject } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { apiVersionOf, builtInDefinition, customDefinition, publishedDefinition } from '../../../apiserver/src/schemas/definition.ts';
import type { Definition, KindVersion } from '../../../apiserver/src/schemas/definition.ts';
import { compareMinors, releaseOf, sourcesOf, type Source } from './members.ts';
import { publishedBy } from './published.ts';
import { typeTable } from '../../../apiserver/src/schemas/tables.ts';

/** Where the fields of a kind are known from. */
export interface Knowledge {
  /** From the table of built-in kinds, or a CRD on the hub. */
  own?: Definition;
  /** The members that may know better. */
  sources: Source[];
}

function storedCrds(reader: Reader): JsonObject[] {
  return reader.find('objects', 'kind', kindKey(kinds.crd)).map(({ body }) => body);
}

/** The members of the newest minor version, if that is newer than the table. */
function aheadOfTable(sources: Source[]): Source[] {
  const newest = sources[0]?.release ?? [];
  if (compareMinors(newest, releaseOf(typeTable().kubernetes)) <= 0) return [];
  return sources.filter(({ release }) => compareMinors(release, newest) === 0);
}

/** @param arriving The CRDs of the same apply. */
export function knowledgeOf(reader: Reader, kind: KindVersion, arriving: readonly JsonObject[] = []): Knowledge {
  if (isHubGroup(kind.group)) return { sources: [] };
  if (isBuiltInGroup(kind.group)) {
    const own = builtInDefinition(kind);
    return { own, sources: own ? aheadOfTable(sourcesOf(reader, kind)) : sourcesOf(reader, kind) };
  }
  const own = customDefinition([...arriving, ...storedCrds(reader)], kind);
  return { own, sources: own ? [] : sourcesOf(reader, kind) };
}

/** As far as the members have answered. */
export function membersDefinitions(sources: readonly Source[], kind: KindVersion): Definition[] {
  return publishedBy(sources, apiVersionOf(kind)).flatMap(({ types }) => publishedDefinition(types, kind) ?? []);
}

const schemas = new WeakMap<JsonObject, Schema>();

/** How the lists and maps of a kind merge. Of a kind that nothing defines, it says only what all metadata has. */
export function schemaOf(reader: Reader, { group, kind }: GroupKind, version: string): Schema {
  const { own, sources } = knowledgeOf(reader, { group, kind, version });
  const definition = own ?? membersDefinitions(sources, { group, kind, version })[0];
  if (!definition) return Schema.ofCustom({});
  const { root, types, name } = definition;
  const schema =
    schemas.get(root) ?? (name && isBuiltInGroup(group) ? Schema.ofBuiltIn(types, name) : Schema.ofCustom(root));
  schemas.set(root, schema);
  return schema;
}
