import { applyPatch, isResource, isSecret, mapAt, omitAt, pointerSteps } from '@flotilla/core';
import { valueAt, withStringDataEncoded, type Json, type PlaintextOverrider } from '@flotilla/core';
import { withDefaultAt } from './defaults.ts';
import type { Variables } from './variables.ts';

/**
 * Karmada patches a template after its API server has added defaults, but the hub stores templates as written. So that
 * Karmada's patches work here, the defaults along the patch's path are added first.
 */
export function overridePlaintext(manifest: Json, overrider: PlaintextOverrider, variables: Variables): Json {
  const patch = variables.inPatch(overrider);
  return applyPatch(withDefaultAt(withDataEncoded(manifest, patch.path), patch.path), patch);
}

/** Moves the keys that a patch addresses under `data` out of a Secret's `stringData`. Other keys stay there. */
function withDataEncoded(manifest: Json, pointer: string): Json {
  const [field, key] = pointerSteps(pointer);
  if (field !== 'data' || !valueAt(manifest, 'stringData') || !isResource(manifest) || !isSecret(manifest))
    return manifest;
  const encoded = withStringDataEncoded(manifest);
  if (key === undefined) return encoded;
  const value = valueAt(encoded, 'data', key);
  const data = { ...mapAt(manifest, 'data'), ...(value !== undefined && { [key]: value }) };
  return { ...omitAt(manifest, ['stringData'], [key]), data };
}
