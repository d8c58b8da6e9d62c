import { applyPatch, mapAt, omit, type Json, type MetadataOverrider } from '@flotilla/core';
import type { Variables } from './variables.ts';

/** `add` sets a key whether or not it exists. `replace` and `remove` skip a missing key. */
export function overrideMetadata(
  manifest: Json,
  field: 'labels' | 'annotations',
  { operator, value }: MetadataOverrider,
  variables: Variables,
): Json {
  const current = mapAt(manifest, 'metadata', field);
  const entries = Object.entries(value).filter(([key]) => operator === 'add' || Object.hasOwn(current, key));
  if (entries.length === 0) return manifest;
  const changed =
    operator === 'remove'
      ? omit(current, Object.keys(value))
      : { ...current, ...Object.fromEntries(entries.map(([key, text]) => [key, variables.inText(text)])) };
  return applyPatch(manifest, { operator: 'add', path: `/metadata/${field}`, value: changed });
}
