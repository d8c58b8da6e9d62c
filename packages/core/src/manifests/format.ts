import { dump, Schema, Type, type DumpOptions } from 'js-yaml';
import type { Json } from '../json/value.ts';
import { readPlainScalar } from './scalars.ts';

/** Strings that kubectl reads as text here, but that elsewhere mean a merge, the end of a document or a date. */
const risky = /^(<<$|\.\.\.|\d{4}-\d\d?-\d\d?($|[Tt ]))/;

/** js-yaml quotes each string for which `resolve` is true, and prints unquoted each value for which `predicate` is. */
const schema = new Schema({
  implicit: [
    new Type('scalar', {
      kind: 'scalar',
      resolve: (text: string) => readPlainScalar(text) !== text || risky.test(text),
      predicate: (value: unknown) => value === null || ['boolean', 'number', 'bigint'].includes(typeof value),
      // YAML 1.1 readers take 1e+21 for a number only if it has a dot.
      represent: (value: unknown) => String(value).replace(/^(-?\d)e/, '$1.0e'),
    }),
  ],
});

/** Writes one document that kubectl and `parseYaml` read back as the same value. Long lines are never folded. */
export function formatYaml(value: Json, layout: Pick<DumpOptions, 'sortKeys' | 'noArrayIndent'> = {}): string {
  return dump(value, {
    ...layout,
    schema,
    lineWidth: -1,
    noRefs: true,
    quotingType: '"',
    // A top-level block string has no parent indentation to be measured against, so quote it.
    forceQuotes: typeof value === 'string',
  });
}
