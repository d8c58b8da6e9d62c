import type { Problem } from '../fault.ts';
import type { Json } from '../json/value.ts';
import { labelKey, labelValue } from '../objects/names.ts';
import { problemsWith } from '../validation/schemas.ts';
import type { FieldOverrider, MetadataOverrider, Overriders } from './overriders.ts';
import { inEach, problemIf, within } from '../validation/rules.ts';
import { hasUnknownVariable, replaceVariables } from './variables.ts';

const annotationBytes = 256 * 1024;

/** No message here repeats a value, since an overrider may contain a Secret's values. */
export function overriderProblems(overriders: Overriders, withVariables: boolean): Problem[] {
  return [
    ...inEach('imageOverrider', overriders.imageOverrider, ({ predicate }) =>
      within(['predicate', 'path'], pointerProblems(predicate?.path ?? '')),
    ),
    ...inEach('labelsOverrider', overriders.labelsOverrider, (labels) => labelProblems(labels, withVariables)),
    ...inEach('annotationsOverrider', overriders.annotationsOverrider, annotationProblems),
    ...inEach('fieldOverrider', overriders.fieldOverrider, fieldProblems),
  ];
}

export function variableProblems(value: Json | undefined): Problem[] {
  if (typeof value === 'string') return problemIf(hasUnknownVariable(value), [], unknownVariable);
  if (typeof value !== 'object' || value === null) return [];
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([step, child]) => within([step], variableProblems(child)));
}

const unknownVariable =
  'has an unknown or unclosed variable; use ${cluster.name}, ${cluster.region}, ${cluster.provider}, ' +
  '${cluster.labels.KEY} or ${cluster.annotations.KEY}, or write $${ for a plain ${';

function pointerProblems(pointer: string): Problem[] {
  return problemIf(pointer !== '' && !pointer.startsWith('/'), [], 'must be a JSON pointer, which starts with "/"');
}

/** A value with variables is refused only if no cluster could make it valid. */
function labelProblems({ value }: MetadataOverrider, withVariables: boolean): Problem[] {
  return Object.entries(value).flatMap(([key, text]) =>
    within(
      ['value', key],
      [...keyProblems(key), ...problemsWith(labelValue, withVariables ? replaceVariables(text, () => 'x') : text)],
    ),
  );
}

function annotationProblems({ value }: MetadataOverrider): Problem[] {
  const bytes = new TextEncoder().encode(Object.entries(value).flat().join('')).length;
  return [
    ...Object.keys(value).flatMap((key) => within(['value', key], keyProblems(key.toLowerCase()))),
    ...problemIf(bytes > annotationBytes, ['value'], `must be at most ${annotationBytes / 1024} KiB in all`),
  ];
}

function keyProblems(key: string): Problem[] {
  return problemsWith(labelKey, key).map(({ message }) => ({ path: [], message: `the key ${message}` }));
}

function fieldProblems({ fieldPath, json, yaml }: FieldOverrider): Problem[] {
  return [
    ...within(['fieldPath'], pointerProblems(fieldPath)),
    ...problemIf(Boolean(json?.length) === Boolean(yaml?.length), [], 'needs either json or yaml, and not both'),
    ...Object.entries({ json, yaml }).flatMap(([format, patches]) =>
      inEach(format, patches, ({ subPath, operator, value = null }) => [
        ...within(['subPath'], pointerProblems(subPath)),
        ...problemIf(operator === 'remove' && value !== null, ['value'], 'must be left out with remove'),
        ...problemIf(operator !== 'remove' && value === null, ['value'], `is required with ${operator}`),
      ]),
    ),
  ];
}
