import { applyPatch, Fault, formatYaml, parseJson, parseYaml, stringifyJson } from '@flotilla/core';
import type { FieldOverrider, Json } from '@flotilla/core';
import { changeText } from './change-text.ts';
import type { Variables } from './variables.ts';

interface Format {
  name: string;
  read(text: string): Json;
  write(value: Json): string;
}

const yaml: Format = {
  name: 'one YAML document',
  read: (text) => parseYaml(text, 'field'),
  write: (value) => formatYaml(value, { sortKeys: true, noArrayIndent: true }),
};

/**
 * Numbers keep their spelling, since `1.0` and `1` differ to some readers. While parsed, a number is a string that
 * starts with a lone surrogate, which real text never does. The escapes are the ones that Karmada writes.
 */
const json: Format = {
  name: 'JSON',
  read(text) {
    parseJson(text);
    let inString = false;
    const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
      if (token === '"') inString = !inString;
      return inString || token === '"' ? token : `"\\udc00${token}"`;
    });
    return parseJson(marked);
  },
  write: (value) =>
    stringifyJson(value)
      .replace(/"\\udc00([\d.eE+-]+)"/g, '$1')
      .replace(/[<>&\u2028\u2029]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`),
};

/** Patches the JSON or YAML inside a string field. */
export function overrideField(manifest: Json, overrider: FieldOverrider, variables: Variables): Json {
  const [format, patches] = overrider.yaml?.length ? [yaml, overrider.yaml] : [json, overrider.json];
  if (!patches?.length) throw new Fault('Invalid', 'needs either json or yaml');
  const path = variables.inPointer(overrider.fieldPath);
  const operations = patches.map(({ subPath, ...patch }) => variables.inPatch({ ...patch, path: subPath }));
  return changeText(manifest, path, (text) => format.write(operations.reduce(applyPatch, read(format, text, path))));
}

/** Hides the parser's message, which may quote the text of a Secret. */
function read(format: Format, text: string, path: string): Json {
  try {
    return format.read(text);
  } catch (error) {
    throw error instanceof Fault ? new Fault('Invalid', `cannot read ${path} as ${format.name}`) : error;
  }
}
