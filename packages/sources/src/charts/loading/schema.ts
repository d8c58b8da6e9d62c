import { isJsonObject, parseJson, stringAt, stringifyJson, type Json } from '@flotilla/core';

/** Put before a URL's scheme, it makes one that Helm has no way to load. */
export const blockedPrefix = 'blocked+';

/** Helm has these built in, and takes any `urn:` that it does not know for a schema that allows everything. */
const needsNoLoading = /^(#|urn:)|^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/20(19-09|20-12)\/)?schema(#|$)/;

const keywordsWithUrl = ['$id', '$ref', '$dynamicRef', '$recursiveRef', '$schema'];

/** Where Helm takes the schema to be. */
const ownUrl = 'file:///values.schema.json';

/**
 * Helm loads whatever URL or file a `values.schema.json` refers to. This gives all the schema's URLs a scheme that Helm
 * cannot load. References to its own `$id`s still work, and any other fails the render only if Helm would have followed it.
 */
export function withUrlsBlocked(schema: string): string {
  return stringifyJson(block(parseJson(schema), ownUrl));
}

function block(value: Json, outerBase: string): Json {
  if (Array.isArray(value)) return value.map((item) => block(item, outerBase));
  if (!isJsonObject(value)) return value;
  const base = resolve(stringAt(value, '$id') ?? '', outerBase);
  const entries = Object.entries(value).map(([key, child = null]) => {
    if (typeof child !== 'string' || !keywordsWithUrl.includes(key)) return [key, block(child, base)];
    return [key, blockedUrl(child, key === '$id' ? outerBase : base)];
  });
  return Object.fromEntries(entries);
}

function blockedUrl(reference: string, base: string): string {
  if (needsNoLoading.test(reference)) return reference;
  const url = resolve(reference, base);
  return url.split('#')[0] === ownUrl ? url : blockedPrefix + url;
}

const resolve = (reference: string, base: string) => URL.parse(reference, base)?.href ?? `invalid:${reference}`;
