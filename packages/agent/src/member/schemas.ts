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
  type Json,
  type JsonObject,
  type KindInfo,
} from '@flotilla/core';
import { unlessForbidden, type MemberConnection } from './connection.ts';

/** A CRD can change without a sign in discovery. */
const customLifeMs = 30_000;
const builtInLifeMs = 600_000;
const mostDocuments = 64;
const sharedPatienceMs = 1000;

/** By their URL, which holds a hash of the content. Members of one version share them. */
const documents = new Map<string, Promise<JsonObject>>();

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
    const schema = this.#readOrEmpty(kind, version);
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

  /** Without a schema, every list counts as one value. So only a ready member is believed to have none. */
  async #readOrEmpty(kind: KindInfo, version: string): Promise<Schema> {
    const schema = await this.#read(kind, version);
    if (schema) return schema;
    await this.connection.requireReady();
    return (await this.#read(kind, version)) ?? Schema.ofCustom({});
  }

  /** A CRD is read itself, since the OpenAPI document follows it only after a while. Not every account may. */
  async #read(kind: KindInfo, version: string): Promise<Schema | undefined> {
    // Null if it cannot be told whether there is one.
    const crd = kind.group.includes('.')
      ? await this.connection
          .get(pathOf(kinds.crd, { name: `${kind.plural}.${kind.group}` }))
          .catch((error: unknown) => unlessForbidden(error) ?? null)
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
    if (!name) return undefined;
    return crd === null && !isBuiltInGroup(kind.group)
      ? Schema.ofCustom(mapAt(components, name))
      : Schema.ofBuiltIn(components, name);
  }

  async #components(groupVersion: string): Promise<JsonObject> {
    const url = stringAt(await this.connection.get('/openapi/v3'), 'paths', groupVersion, 'serverRelativeURL');
    if (!url) return {};
    // Another member's document is waited for only briefly, since that member may hang.
    for (let shared; (shared = documents.get(url));) {
      const components = await Promise.race([shared.catch(() => {}), sleep(sharedPatienceMs)]);
      if (components) return components;
      if (documents.get(url) === shared) break;
    }
    const read = this.connection
      .get(url)
      .then((all) => mapAt(withoutDescriptions(mapAt(all, 'components')), 'schemas'));
    if (documents.size === mostDocuments) documents.clear();
    documents.set(url, read);
    return read;
  }
}
