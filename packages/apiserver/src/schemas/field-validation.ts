import { describeProblem, describeRef, Fault, formatPath, refOf } from '@flotilla/core';
import type { FieldValidation, JsonObject, Problem, Resource } from '@flotilla/core';
import type { Definition } from './definition.ts';
import { fieldErrorsIn, type FieldError } from './field-errors.ts';

/** The errors under the definition that suits the object best. */
export function fewestFieldErrors(object: JsonObject, definitions: readonly Definition[]): FieldError[] {
  const byDefinition = definitions.map((definition) => fieldErrorsIn(object, definition));
  return byDefinition.sort((a, b) => a.length - b.length)[0] ?? [];
}

function problemOf(error: FieldError): Problem {
  if (!error.unknown) return { path: error.path, message: error.message };
  const advice = error.meant ? `did you mean ${error.meant}?` : 'check its spelling and indentation';
  return { path: error.path, message: `unknown field; ${advice}` };
}

/** An unknown field is described in the words of kube-apiserver, which clients look for. */
function describe(error: FieldError): string {
  if (!error.unknown) return describeProblem(problemOf(error));
  return `unknown field "${formatPath(error.path)}"${error.meant ? ` (did you mean ${error.meant}?)` : ''}`;
}

/**
 * Throws if a value has the wrong type or, under `Strict`, if a field is unknown. Otherwise gives a warning for each unknown field.
 * @param patched The object before a patch. A patch, such as a new label, is not refused for errors that it already had.
 */
export function validateFields(
  body: Resource,
  definitions: readonly Definition[],
  level: FieldValidation,
  patched?: Resource,
): string[] {
  const all = fewestFieldErrors(body, definitions);
  if (all.length === 0) return [];
  const old = new Set(patched && fewestFieldErrors(patched, definitions).map(describe));
  const errors = all.filter((error) => !old.has(describe(error)));
  const subject = describeRef(refOf(body));
  const refused = errors.filter(({ unknown }) => !unknown || level === 'Strict');
  // Not `Invalid`, which `kubectl apply --force` would answer by deleting the object.
  if (refused.length > 0)
    throw new Fault('BadRequest', `${subject} is invalid: ${refused.map(describe).join('; ')}`, refused.map(problemOf));
  return level === 'Ignore' ? [] : errors.map((error) => `${subject}: ${describe(error)}`);
}
