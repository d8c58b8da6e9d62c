import type { Problem } from '../fault.ts';
import type { Resource } from '../objects/resource.ts';
import { problemIf } from '../validation/rules.ts';

/** On a template, this annotation overrules the policy's `conflictResolution`. */
export const conflictAnnotation = 'work.karmada.io/conflict-resolution';

export function conflictAnnotationProblems({ metadata }: Resource): Problem[] {
  return problemIf(
    !/^(overwrite|abort)$/i.test(metadata.annotations?.[conflictAnnotation] ?? 'abort'),
    ['metadata', 'annotations', conflictAnnotation],
    'must be overwrite or abort',
  );
}
