import { parseSync, Visitor } from 'oxc-parser';

/**
 * Rewrites `{...a, b}` as `{...null, ...a, b}`, which means the same. Node 20 clones a leading spread, and gives the
 * clone a hidden class of its own for each field that is added. That takes microseconds, keeps the classes in the old
 * generation, and defeats the inline caches of all code that reads the object.
 */
export function withoutLeadingSpreads(code: string): string {
  const starts: number[] = [];
  new Visitor({
    ObjectExpression({ properties: [first] }) {
      if (first?.type === 'SpreadElement') starts.push(first.start);
    },
  }).visit(parseSync('chunk.mjs', code).program);
  return [0, ...starts].map((from, index) => code.slice(from, starts[index])).join('...null,');
}
