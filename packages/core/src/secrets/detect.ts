import { sameJson } from '../json/equal.ts';
import { parseJson } from '../json/text.ts';
import { valueAt } from '../json/value.ts';
import { redactVersions } from './redact.ts';
import { lastAppliedAnnotation } from '../templates/origin.ts';
import { isResource, type Resource } from '../objects/resource.ts';
import { isSecret } from './values.ts';

function hasMaskedSpec(resource: Resource): boolean {
  return !sameJson(valueAt(redactVersions([resource])[0], 'spec'), resource.spec);
}

/** kubectl's copy of the object may be of an earlier version, with other values. */
function lastApplied({ metadata }: Resource): Resource[] {
  try {
    const applied = parseJson(metadata.annotations?.[lastAppliedAnnotation] ?? 'null');
    return isResource(applied) ? [applied] : [];
  } catch {
    return [];
  }
}

/** True for a Secret, and for an override policy with a value that may be meant for a Secret. */
export function containsSecretValues(resource: Resource): boolean {
  return isSecret(resource) || [resource, ...lastApplied(resource)].some(hasMaskedSpec);
}
