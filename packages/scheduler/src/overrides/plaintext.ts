import { applyPatch, isResource, isSecret, mapAt, omitAt, pointerSteps } from '@flotilla/core';
import { valueAt, withStringDataEncoded, type Json, type PlaintextOverrider } from '@flotilla/core';
import { withDefaultAt } from './defaults.ts';
import type { Variables } from './variables.ts';

/**
 * Karmada patches a template as its API server has stored it, and the hub stores it as written. So what a patch written
 * for Karmada may count on is filled in first, as far as its path goes through it.
 */
export function overridePlaintext(manifest: Json, overrider: PlaintextOverrider, variables: Variables): Json {
  const patch = variables.inPatch(overrider);
  return applyPatch(withDefaultAt(withDataEncoded(manifest, patch.path), patch.path), patch);
}

/** Moves to a Secret's `data` what a patch looks for there. The rest of `stringData` stays, for patches that name it. */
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
