import { isJsonObject, limits, listAt, mapAt, stringAt, typoDistance, valueAt } from '@flotilla/core';
import type { FieldPath, Json, JsonObject } from '@flotilla/core';
import { objectMeta, referenceOf, type Definition } from './definition.ts';
import { typeTable } from './tables.ts';

/** A field that its schema does not have, or a value of the wrong type. Neither repeats the value, which may be a secret. */
export type FieldError = { path: FieldPath } & (
  { unknown: true; meant?: string } | { unknown: false; message: string }
);

const mostErrors = 100;

/** Every object has these fields. Admission checks them, and stores no status. */
const envelope = ['apiVersion', 'kind', 'metadata', 'status'];

const isWhole = (value: Json) => typeof value === 'bigint' || Number.isInteger(value);

const valueTypes = new Map<string, { name: string; fits: (value: Json) => boolean }>([
  ['string', { name: 'a string', fits: (value) => typeof value === 'string' }],
  ['integer', { name: 'a whole number', fits: isWhole }],
  ['number', { name: 'a number', fits: (value) => typeof value === 'number' || typeof value === 'bigint' }],
  ['boolean', { name: 'true or false', fits: (value) => typeof value === 'boolean' }],
  ['array', { name: 'a list', fits: Array.isArray }],
  ['object', { name: 'a map', fits: isJsonObject }],
]);

/** The types that a schema allows. Empty if it allows any. A quantity and an int-or-string have two. */
function typesOf(node: JsonObject): string[] {
  if (node['x-kubernetes-int-or-string'] === true) return ['integer', 'string'];
  if (typeof node.type === 'string') return [node.type];
  return listAt(node, 'oneOf').map((choice) => stringAt(choice, 'type') ?? 'any');
}

function typeError(value: Json, node: JsonObject): string | undefined {
  const allowed = typesOf(node);
  if (allowed.length === 0 || allowed.some((type) => valueTypes.get(type)?.fits(value) ?? true)) return undefined;
  const expected = `must be ${allowed.map((type) => valueTypes.get(type)?.name).join(' or ')}`;
  if (typeof value === 'object') return `${expected}, but is ${Array.isArray(value) ? 'a list' : 'a map'}`;
  const actual = `${expected}, but reads as a ${typeof value === 'bigint' ? 'number' : typeof value}`;
  if (allowed.includes('string')) return `${actual}; put it in quotes`;
  return typeof value === 'string' && /^(-?[\d.]+|true|false)$/.test(value) && !/list|map/.test(expected)
    ? `${actual}; take off the quotes`
    : actual;
}

function nearest(written: string, fields: string[]): string | undefined {
  return fields
    .map((field) => ({ field, distance: typoDistance(written, field) ?? Infinity }))
    .filter(({ distance }) => distance < Infinity)
    .sort((a, b) => a.distance - b.distance)[0]?.field;
}

class Validator {
  readonly errors: FieldError[] = [];
  readonly #path: (string | number)[] = [];

  constructor(private readonly types: JsonObject) {}

  /** @param isOpen The map may have fields that its schema does not name. */
  fields(map: JsonObject, node: JsonObject, isOpen: boolean, skipped: readonly string[] = []): void {
    const { additionalProperties: entry } = node;
    const properties = mapAt(node, 'properties');
    for (const [key, value] of Object.entries(map)) {
      if (this.errors.length >= mostErrors) return;
      if (value === undefined || skipped.includes(key)) continue;
      const field = valueAt(properties, key) ?? entry;
      if (isJsonObject(field)) this.#at(key, value, field);
      else if (!isOpen && field !== true)
        this.errors.push({ path: [...this.#path, key], unknown: true, meant: nearest(key, Object.keys(properties)) });
    }
  }

  #at(step: string | number, value: Json, node: JsonObject, inOpenList = false): void {
    // A null is the same as leaving the field out.
    if (value === null || this.errors.length >= mostErrors) return;
    // This check can run before admission has refused an object that is nested too deep.
    if (this.#path.length > limits.objectDepth) return;
    this.#path.push(step);
    this.#value(value, node, inOpenList);
    this.#path.pop();
  }

  #value(value: Json, given: JsonObject, inOpenList: boolean): void {
    const reference = referenceOf(given);
    const node =
      reference === undefined ? given : mapAt(valueAt(this.types, reference) ?? valueAt(typeTable().types, reference));
    const message = typeError(value, node);
    if (message) return void this.errors.push({ path: [...this.#path], unknown: false, message });

    const isOpen = inOpenList || takesAnyField(node, reference !== undefined);
    if (Array.isArray(value)) {
      const { items } = node;
      if (isJsonObject(items)) for (const [index, item] of value.entries()) this.#at(index, item, items, isOpen);
    } else if (isJsonObject(value) && node['x-kubernetes-embedded-resource'] === true) {
      this.#at('metadata', value.metadata ?? null, { $ref: objectMeta });
      this.fields(value, node, isOpen, ['apiVersion', 'kind', 'metadata']);
    } else if (isJsonObject(value)) {
      this.fields(value, node, isOpen);
    }
  }
}

/** A named type without fields, such as RawExtension, holds anything. In a CRD, an object without fields holds nothing. */
function takesAnyField(node: JsonObject, isNamed: boolean): boolean {
  if (node['x-kubernetes-preserve-unknown-fields'] === true) return true;
  return node.properties === undefined && (node.type === undefined || (isNamed && node.type === 'object'));
}

/** What an API server with this definition would refuse under strict decoding. Only names and types are checked, not values. */
export function fieldErrorsIn(object: JsonObject, { root, types, name }: Definition): FieldError[] {
  const validator = new Validator(types);
  validator.fields(object, root, takesAnyField(root, name !== undefined), envelope);
  return validator.errors;
}
