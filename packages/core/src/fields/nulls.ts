import { isJsonObject, type Json, type JsonObject } from '../json/value.ts';
import { Schema } from './schema.ts';

/** Removes the nulls that a CRD's schema forbids. Other writes prune them, but a server-side apply would be refused. */
export function withoutForbiddenNulls<T extends JsonObject>(object: T, schema: Schema): T;
export function withoutForbiddenNulls(value: Json, schema: Schema): Json;
export function withoutForbiddenNulls(value: Json, schema: Schema): Json {
  if (schema.isTyped || schema === Schema.unknown) return value;
  if (Array.isArray(value)) return value.map((item) => withoutForbiddenNulls(item, schema.item));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, child]) => {
      const field = schema.field(key);
      const isForbidden = child === null && field !== Schema.unknown && !field.isNullable;
      return child === undefined || isForbidden ? [] : [[key, withoutForbiddenNulls(child, field)]];
    }),
  );
}
