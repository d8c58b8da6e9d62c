import { joinApiVersion, pathOf, Schema, type KindInfo } from '@flotilla/core';
import { MemberError, type MemberConnection } from './connection.ts';
import { readSchema } from './read-schema.ts';

/** A CRD's schema can change with no change in discovery, so it is cached only briefly. */
const customTtlMs = 30_000;
const builtInTtlMs = 600_000;

/** An API server publishes the schemas of its CRDs some seconds after it is ready. */
const missingSchemaTimeoutMs = 60_000;
/** A longer gap between two reads counts only this much, since the member may have restarted during the gap. */
const longestGapMs = 10_000;

/** Caches the schemas of one member's kinds, and reads each when it is first needed. */
export class Schemas {
  readonly #known = new Map<string, { schema: Promise<Schema>; until: number }>();
  /** The last schema read for each kind, used while the member publishes none. */
  readonly #last = new Map<string, Schema>();
  readonly #missing = new Map<string, { forMs: number; lookedAt: number }>();

  constructor(private readonly connection: MemberConnection) {}

  of(kind: KindInfo, version: string): Promise<Schema> {
    const key = pathOf(kind, { version });
    const known = this.#known.get(key);
    if (known && known.until > Date.now()) return known.schema;
    const schema = this.#read(key, kind, version);
    const entry = { schema, until: Date.now() + customTtlMs };
    this.#known.set(key, entry);
    schema.then(
      ({ isTyped }) => isTyped && (entry.until += builtInTtlMs),
      () => this.#known.delete(key),
    );
    return schema;
  }

  forget(kind: KindInfo): void {
    for (const key of kind.versions.map((version) => pathOf(kind, { version }))) {
      this.#known.delete(key);
      this.#last.delete(key);
    }
  }

  async #read(key: string, kind: KindInfo, version: string): Promise<Schema> {
    const schema =
      (await readSchema(this.connection, kind, version)) ??
      this.#last.get(key) ??
      (await this.#doWithout(key, `${kind.kind} in ${joinApiVersion(kind.group, version)}`));
    this.#last.set(key, schema);
    this.#missing.delete(key);
    return schema;
  }

  /**
   * Without a schema, values are compared as text and list keys are inferred from each object. That is less exact, so
   * this throws until a ready member has published no schema for `missingSchemaTimeoutMs`.
   */
  async #doWithout(key: string, kindName: string): Promise<Schema> {
    await this.connection.requireReady();
    const now = Date.now();
    const missing = this.#missing.get(key);
    const forMs = missing ? missing.forMs + Math.min(now - missing.lookedAt, longestGapMs) : 0;
    if (forMs >= missingSchemaTimeoutMs) return Schema.missing;
    this.#missing.set(key, { forMs, lookedAt: now });
    throw new MemberError(
      `The cluster publishes no schema for ${kindName}; if none comes in a minute or two, the agent does without`,
      503,
    );
  }
}
