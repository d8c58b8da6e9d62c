import { expect, test } from 'vitest';
import { recordOwnership } from './ownership.ts';

/** What the last of these writes took from other writers. */
function takenBy(...writes) {
  let [state, before] = [{ ownership: [] }];
  for (const [manager, body] of writes)
    [state, before] = [recordOwnership(state.ownership, manager, before, body), body];
  return Object.fromEntries(state.taken.map(({ manager, paths }) => [manager, paths.map((path) => path.join('.'))]));
}

const created = ['ci', { spec: { a: 1, b: 1 } }];
const edited = ['ann', { spec: { a: 2, b: 1 } }];

test.each([
  ["an edit of the creator's field", [edited], {}],
  ['a second edit by the same writer', [edited, ['ann', { spec: { a: 3, b: 1 } }]], {}],
  ['a write beside an edit', [edited, ['ci', { spec: { a: 2, b: 2 } }]], {}],
  ['undoing an edit', [edited, created], { ann: ['spec.a'] }],
  ['removing what holds an edit', [edited, ['bob', {}]], { ann: ['spec.a'] }],
  ['changing a field that was taken back', [edited, created, ['ci', { spec: { a: 4, b: 1 } }]], {}],
  [
    'a change within a list',
    [
      ['ann', { spec: [1] }],
      ['ci', { spec: [2] }],
    ],
    { ann: ['spec'] },
  ],
  [
    'a change within an added map',
    [
      ['ann', { x: { y: 1 } }],
      ['ci', { x: { y: 2 } }],
    ],
    { ann: ['x.y'] },
  ],
  [
    'dropping a key named constructor',
    [
      ['ann', { constructor: 1 }],
      ['ci', {}],
    ],
    { ann: ['constructor'] },
  ],
])('what is taken by %s', (_, writes, taken) => {
  expect(takenBy(created, ...writes)).toEqual(taken);
});
