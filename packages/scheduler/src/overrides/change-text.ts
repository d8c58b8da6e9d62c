import { applyPatch, Fault, resolvePointer, stringAt, type Json } from '@flotilla/core';

/** Changes the string that a pointer leads to. Throws a Fault if there is none. */
export function changeText(manifest: Json, path: string, change: (text: string) => string): Json {
  const found = resolvePointer(path, manifest);
  const text = found && stringAt(manifest, ...found);
  if (text === undefined) throw new Fault('Invalid', `finds no string at ${path || 'an empty path'}`);
  return applyPatch(manifest, { operator: 'replace', path, value: change(text) });
}
