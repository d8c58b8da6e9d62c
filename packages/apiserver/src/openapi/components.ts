import { isJsonObject, listAt, mapAt, valueAt, type Json, type JsonObject } from '@flotilla/core';
import { referenceOf } from '../schemas/definition.ts';

const isText = (value: Json) => typeof value === 'string';
const isFlag = (value: Json) => typeof value === 'boolean';
const isNumber = (value: Json) => typeof value === 'number';
const isTexts = (value: Json) => Array.isArray(value) && value.every(isText);
const typeNames: Json[] = ['string', 'integer', 'number', 'boolean', 'array', 'object'];

/** The keywords that are passed on, other than those that hold schemas, each with the values that it takes. */
const keywords = new Map<string, (value: Json) => boolean>([
  ['description', isText],
  ['type', (value) => typeNames.includes(value)],
  ['format', isText],
  ['pattern', isText],
  ['minimum', isNumber],
  ['maximum', isNumber],
  ['nullable', isFlag],
  ['default', () => true],
  ['enum', Array.isArray],
  ['required', isTexts],
  ['x-kubernetes-embedded-resource', isFlag],
  ['x-kubernetes-int-or-string', isFlag],
  ['x-kubernetes-preserve-unknown-fields', isFlag],
  ['x-kubernetes-list-map-keys', isTexts],
  ['x-kubernetes-list-type', isText],
  ['x-kubernetes-map-type', isText],
  ['x-kubernetes-patch-merge-key', isText],
  ['x-kubernetes-patch-strategy', isText],
]);

/**
 * Gathers the `components.schemas` of one document. A client gives up on a whole document for one malformed schema, and
 * a stored CRD has not been checked by a real API server, so only what is well formed goes in.
 */
export class Components {
  readonly #schemas = new Map<string, JsonObject>();

  /** @param typeNamed Gives the types that schemas refer to. */
  constructor(private readonly typeNamed: (name: string) => JsonObject | undefined) {}

  get schemas(): JsonObject {
    return Object.fromEntries(this.#schemas);
  }

  /** Adds a type, with all that it refers to. */
  add(name: string, node: JsonObject, extensions: JsonObject = {}): void {
    // First, since a type may refer to itself.
    this.#schemas.set(name, {});
    this.#schemas.set(name, { ...this.#clean(node), ...extensions });
  }

  #clean(node: Json | undefined): JsonObject {
    const { properties, items, additionalProperties: entry, oneOf } = mapAt(node);
    const kept = Object.entries(mapAt(node)).filter(
      ([key, value]) => value !== undefined && keywords.get(key)?.(value),
    );
    const fields = Object.entries(mapAt(properties)).map(([name, field]) => [name, this.#clean(field)]);
    return {
      ...Object.fromEntries(kept),
      ...this.#refer(referenceOf(mapAt(node))),
      ...(fields.length > 0 && { properties: Object.fromEntries(fields) }),
      ...(valueAt(node, 'type') === 'array' && { items: this.#clean(items) }),
      ...(isJsonObject(entry) && { additionalProperties: this.#clean(entry) }),
      ...(Array.isArray(oneOf) && { oneOf: listAt(oneOf).map((choice) => this.#clean(choice)) }),
    };
  }

  #refer(name: string | undefined): JsonObject {
    if (name === undefined) return {};
    if (!this.#schemas.has(name)) {
      const type = this.typeNamed(name);
      if (!type) return {};
      this.add(name, type);
    }
    return { allOf: [{ $ref: `#/components/schemas/${name}` }] };
  }
}
