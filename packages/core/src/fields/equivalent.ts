import { sameJson } from '../json/equal.ts';
import { stringifyJson } from '../json/text.ts';
import { isJsonObject, listAt, mapAt, stringAt, valueAt, type Json } from '../json/value.ts';
import { compareText } from '../wording.ts';
import { parseQuantity } from './quantity.ts';
import type { ValueFormat, Schema } from './schema.ts';

export function isEmpty(value: Json | undefined): boolean {
  return typeof value === 'object' && value !== null && Object.keys(value).length === 0;
}

function requirements(selector: Json): string {
  const ofLabels = Object.entries(mapAt(selector, 'matchLabels')).map(([key, value]) => [key, 'In', [value]]);
  const ofExpressions = listAt(selector, 'matchExpressions').map((expression) => {
    const values = new Set(listAt(expression, 'values').filter((value) => typeof value === 'string'));
    return [stringAt(expression, 'key'), stringAt(expression, 'operator'), [...values].sort(compareText)];
  });
  return [...new Set([...ofLabels, ...ofExpressions].map((requirement) => stringifyJson(requirement)))]
    .sort(compareText)
    .join();
}

/** For each format, the canonical form that all spellings of a value share. Undefined if the value is malformed. */
const canonical: Record<ValueFormat, (value: Json) => unknown> = {
  quantity: (value) => (typeof value === 'object' ? undefined : parseQuantity(String(value))),
  // Date.parse stops at milliseconds, so further digits are compared as text.
  time: (value) =>
    typeof value === 'string' && !Number.isNaN(Date.parse(value))
      ? `${Date.parse(value)}+${/\.\d{3}(\d*?)0*\D/.exec(value)?.[1] ?? ''}`
      : undefined,
  selector: (value) => (isJsonObject(value) ? requirements(value) : undefined),
};

function meansAbsent(value: Json, schema: Schema): boolean {
  // An empty struct can be a choice, as in `emptyDir: {}`.
  if (isEmpty(value) && schema.isTyped && !schema.isStruct) return true;
  return schema.default !== undefined && equivalent(value, schema.default, schema);
}

function isSubset(part: Json[], whole: Json[]): boolean {
  return part.every((item) => whole.some((other) => sameJson(item, other)));
}

/** Whether two values mean the same to the API. */
export function equivalent(left: Json | undefined, right: Json | undefined, schema: Schema): boolean {
  if (left === right) return true;
  if (left === undefined || left === null) return right === undefined || right === null || meansAbsent(right, schema);
  if (right === undefined || right === null) return meansAbsent(left, schema);

  const form = schema.valueFormat && canonical[schema.valueFormat];
  if (form && form(left) !== undefined) return form(left) === form(right);
  if (Array.isArray(left) && Array.isArray(right)) {
    if (left.length !== right.length) return false;
    if (schema.listKeys === 'value') return isSubset(left, right) && isSubset(right, left);
    return left.every((item, index) => equivalent(item, right[index], schema.item));
  }
  if (!isJsonObject(left) || !isJsonObject(right)) return false;
  return [...Object.keys(left), ...Object.keys(right).filter((key) => !Object.hasOwn(left, key))].every((key) =>
    equivalent(valueAt(left, key), valueAt(right, key), schema.field(key)),
  );
}
