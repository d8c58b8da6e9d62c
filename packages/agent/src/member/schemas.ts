import {
  isJsonObject,
  joinApiVersion,
  kinds,
  listAt,
  mapAt,
  pathOf,
  Schema,
  stringAt,
  type Json,
  type JsonObject,
  type KindInfo,
} from '@flotilla/core';
import type { MemberConnection } from './connection.ts';

/** A CRD can change without a sign in discovery. */
const customLifeMs = 30_000;
const builtInLifeMs = 600_000;
const mostDocuments = 64;

/** By their URL, which holds a hash of the content. Members of one version share them. */
const documents = new Map<string, JsonObject>();

/** Most of a document is prose. */
function withoutDescriptions(node: Json | undefined): Json | undefined {
  if (!isJsonObject(node)) return node;
  const fields = Object.entries(node).filter(([key, value]) => key !== 'description' || typeof value !== 'string');
  return Object.fromEntries(fields.map(([key, value]) => [key, withoutDescriptions(value)]));
}

/** The schemas of one member's kinds, read from it when first needed. */
export class Schemas {
  readonly #known = new Map<string, { schema: Promise<Schema>; until: number }>();

  constructor(private readonly connection: MemberConnection) {}

  of(kind: KindInfo, version: string): Promise<Schema> {
    const key = pathOf(kind, { version });
    const known = this.#known.get(key);
    if (known && known.until > Date.now()) return known.schema;
    const schema = this.#read(kind, version);
    const entry = { schema, until: Date.now() + customLifeMs };
    this.#known.set(key, entry);
    schema.then(
      ({ isTyped }) => isTyped && (entry.until += builtInLifeMs),
      () => this.#known.delete(key),
    );
    return schema;
  }

  forget(kind: KindInfo): void {
    for (const version of kind.versions) this.#known.delete(pathOf(kind, { version }));
  }

  /** A CRD is read itself, since the OpenAPI document follows it only after a while. */
  async #read(kind: KindInfo, version: string): Promise<Schema> {
    const crd = kind.group.includes('.')
      ? await this.connection.get(pathOf(kinds.crd, { name: `${kind.plural}.${kind.group}` }))
      : undefined;
    if (crd) {
      const served = listAt(crd, 'spec', 'versions').find((candidate) => stringAt(candidate, 'name') === version);
      return Schema.ofCustom(mapAt(withoutDescriptions(served), 'schema', 'openAPIV3Schema'));
    }
    const components = await this.#components(`${kind.group ? 'apis' : 'api'}/${joinApiVersion(kind.group, version)}`);
    const name = Object.keys(components).find((candidate) =>
      listAt(components, candidate, 'x-kubernetes-group-version-kind').some(
        (entry) => stringAt(entry, 'kind') === kind.kind && stringAt(entry, 'group') === kind.group,
      ),
    );
    return name ? Schema.ofBuiltIn(components, name) : Schema.ofCustom({});
  }

  async #components(groupVersion: string): Promise<JsonObject> {
    const url = stringAt(await this.connection.get('/openapi/v3'), 'paths', groupVersion, 'serverRelativeURL');
    if (!url) return {};
    const shared = documents.get(url);
    if (shared) return shared;
    const components = mapAt(withoutDescriptions(mapAt(await this.connection.get(url), 'components')), 'schemas');
    if (documents.size === mostDocuments) documents.clear();
    documents.set(url, components);
    return components;
  }
}
