import { fromBase64 } from '@exodus/bytes/base64.js';
import { utf8toString } from '@exodus/bytes/utf8.js';
import { readPlainScalar, type Scalar } from './scalars.ts';

const standardPrefix = 'tag:yaml.org,2002:';

/** Undefined if the tag is unknown, or the text is not of its type. */
export function readTaggedScalar(tag: string, text: string): Scalar | undefined {
  const value = readPlainScalar(text);
  switch (shorten(tag)) {
    case '!':
    case '!!str':
    case '!!timestamp':
    case '!!merge':
      return text;
    case '!!null':
      return value === null ? value : undefined;
    case '!!bool':
      return typeof value === 'boolean' ? value : undefined;
    case '!!int':
      return typeof value === 'bigint' || Number.isInteger(value) ? value : undefined;
    case '!!float':
      return typeof value === 'bigint' || typeof value === 'number' ? value : undefined;
    case '!!binary':
      return readBase64Text(text);
    default:
      return undefined;
  }
}

/** A standard tag has no effect on a mapping or a sequence. Any other tag is meant for a tool that has not run. */
export function isStandardTag(tag: string): boolean {
  return tag === '!' || tag.startsWith(standardPrefix);
}

export function isMergeTag(tag: string): boolean {
  return shorten(tag) === '!!merge';
}

function shorten(tag: string): string {
  return tag.replace(standardPrefix, '!!');
}

function readBase64Text(base64: string): string | undefined {
  try {
    return utf8toString(fromBase64(base64.replace(/\s/g, '')));
  } catch {
    return undefined;
  }
}
