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
  const tests = text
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
      checkField?.(field);
      const wanted = escaped.replace(/\\(.)/g, '$1');
      return (object: JsonObject) => {
        const value = valueAt(object, ...field.split('.')) ?? '';
        return (typeof value !== 'object' && String(value) === wanted) === (operator !== '!=');
      };
    });
  return (object) => tests.every((test) => test(object));
}
