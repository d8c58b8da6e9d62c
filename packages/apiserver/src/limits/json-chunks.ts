import { isJsonObject, stringifyJson, type Json } from '@flotilla/core';

/** One TLS record. */
const chunkLength = 16 * 1024;

/** Roughly the length of a value as JSON. It stops counting once that is over `most`. */
export function sizeOf(value: unknown, most = Infinity): number {
  if (typeof value === 'string') return value.length + 3;
  if (typeof value !== 'object' || value === null) return 8;
  let size = 2;
  for (const [key, child] of Object.entries(value)) {
    size += key.length + sizeOf(child, most - size);
    if (size > most) break;
  }
  return size;
}

function* fragmentsOf(value: Json): Generator<string> {
  if (sizeOf(value, chunkLength) <= chunkLength) yield stringifyJson(value);
  else if (typeof value === 'string') {
    yield '"';
    // A surrogate pair that is cut in two becomes two escapes, which read as the same character.
    for (let at = 0; at < value.length; at += chunkLength)
      yield JSON.stringify(value.slice(at, at + chunkLength)).slice(1, -1);
    yield '"';
  } else if (isJsonObject(value)) {
    let separator = '';
    yield '{';
    for (const key of Object.keys(value)) {
      const child = value[key];
      if (child === undefined) continue;
      yield `${separator}${JSON.stringify(key)}:`;
      yield* fragmentsOf(child);
      separator = ',';
    }
    yield '}';
  } else if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) {
      yield index === 0 ? '[' : ',';
      yield* fragmentsOf(item);
    }
    yield ']';
  }
}

/**
 * A value as one line of JSON, in chunks of about 16 KiB that are made as they are asked for. Watchers share the
 * value, so one that stops reading costs one chunk, however large the object.
 */
export function* jsonLineChunks(value: Json): Generator<string> {
  let chunk = '';
  for (const fragment of fragmentsOf(value)) {
    chunk += fragment;
    if (chunk.length < chunkLength) continue;
    yield chunk;
    chunk = '';
  }
  yield `${chunk}\n`;
}
