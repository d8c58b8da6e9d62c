import { hash } from 'node:crypto';
import { mapAt, memberLabels, parseJson, stringifyJson, type JsonObject } from '@flotilla/core';
import { SharedValues } from '../member/shared-values.ts';

/**
 * An object as JSON in two parts. One template's copies on many clusters differ in only a few short values, so the
 * rest, with its managed fields, is kept once.
 */
export interface CompactObject {
  /** The JSON with a gap for each of the copy's own values. Bytes are off the heap, whose slack grows with its size. */
  common: Uint8Array;
  own: string;
}

/** JSON text never contains a raw line break. */
const gap = '\n';

/**
 * Strings that look like a UUID, a version, a time or an address, and the commit label. Any match is safe, since the
 * object is put together again exactly. A miss only means that less is shared.
 */
const ownValues = new RegExp(
  String.raw`("(?:[\da-f]{8}-[\da-f-]{27}|\d[\d.:TZ-]{0,30})"|"${memberLabels.commit}":"[\w.]{1,63}")`,
);

const commonParts = new SharedValues<Uint8Array>();
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

export function compact(object: JsonObject): CompactObject {
  const parts = stringifyJson(object).split(ownValues);
  const common = parts.filter((_, index) => index % 2 === 0).join(gap);
  return {
    common: commonParts.get(hash('sha256', common, 'base64'), () => encoder.encode(common)),
    own: parts.filter((_, index) => index % 2 === 1).join(gap),
  };
}

export function expand({ common, own }: CompactObject): JsonObject {
  const values = own.split(gap);
  const parts = decoder.decode(common).split(gap);
  return mapAt(parseJson(parts.map((part, index) => part + (values[index] ?? '')).join('')));
}
