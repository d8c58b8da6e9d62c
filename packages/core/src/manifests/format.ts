import { dump, Schema, Type, type DumpOptions } from 'js-yaml';
import type { Json } from '../json/value.ts';
import { readPlainScalar } from './scalars.ts';

/** Text to kubectl, but a merge, an end of document or a date in some place or to some other reader. */
const risky = /^(<<$|\.\.\.|\d{4}-\d\d?-\d\d?($|[Tt ]))/;

/** js-yaml quotes each string that a type resolves, and prints unquoted each value that it claims. */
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
    // A block of text with no parent has no indentation to be measured against.
    forceQuotes: typeof value === 'string',
  });
}
