import { Fault } from '../fault.ts';
import { valueAt, type JsonObject } from '../json/value.ts';

/**
 * Reads `metadata.name=web,reason!=Applied` into a test. An absent field equals the empty string.
 * @param checkField Throws for a field that cannot be selected by.
 */
export function parseFieldSelector(
  text: string,
  checkField?: (field: string) => void,
): (object: JsonObject) => boolean {
  const tests = termsOf(text).map(({ field, wanted, isNegated }) => {
    checkField?.(field);
    return (object: JsonObject) => {
      const value = valueAt(object, ...field.split('.')) ?? '';
      return (typeof value !== 'object' && String(value) === wanted) !== isNegated;
    };
  });
  return (object) => tests.every((test) => test(object));
}

/** The value that a field selector requires of each field that it names with `=`. */
export function requiredFields(text: string): Map<string, string> {
  return new Map(termsOf(text).flatMap(({ field, wanted, isNegated }) => (isNegated ? [] : [[field, wanted]])));
}

function termsOf(text: string): { field: string; wanted: string; isNegated: boolean }[] {
  return text
    .split(/(?<!\\),/)
    .filter((term) => term !== '')
    .map((term) => {
      const [, field, operator, escaped = ''] = /^\s*([\w.]+)\s*(==|=|!=)(.*)$/.exec(term) ?? [];
      if (field === undefined) {
        throw new Fault(
          'BadRequest',
          `Cannot read ${JSON.stringify(term)} in a field selector. Write field=value or field!=value.`,
        );
      }
      return { field, wanted: escaped.replace(/\\(.)/g, '$1'), isNegated: operator === '!=' };
    });
}
