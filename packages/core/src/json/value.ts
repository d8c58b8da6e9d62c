import type { FieldPath } from '../field-path.ts';

/** A JSON value. An integer that a double cannot hold exactly is a bigint; every other number is a number. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads own keys only, so "constructor" gives the user's value or undefined. */
export function valueAt(root: Json | undefined, ...path: FieldPath): Json | undefined {
  let value = root;
  for (const step of path) {
    if (Array.isArray(value) && typeof step === 'number') value = value[step];
    else if (isJsonObject(value) && Object.hasOwn(value, step)) value = value[step];
    else return undefined;
  }
  return value;
}

export function stringAt(root: Json | undefined, ...path: FieldPath): string | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'string' ? value : undefined;
}

export function numberAt(root: Json | undefined, ...path: FieldPath): number | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'number' ? value : undefined;
}

export function listAt(root: Json | undefined, ...path: FieldPath): Json[] {
  const value = valueAt(root, ...path);
  return Array.isArray(value) ? value : [];
}

export function mapAt(root: Json | undefined, ...path: FieldPath): JsonObject {
  const value = valueAt(root, ...path);
  return isJsonObject(value) ? value : {};
}
