import { describe, expect, test } from 'vitest';
import { wantedOn } from '../changes/application.ts';
import { mismatches } from './convergence.ts';
import { History } from './history.ts';
import { orderViolations } from './order.ts';
import { idleWrites } from './idle-writes.ts';

const state = (versions, rest = {}) => ({
  versions,
  clusters: ['member1'],
  override: { cluster: 'member3', version: 0 },
  ...rest,
});
const ask = (versions, outcome = 'acknowledged', rest = {}) => ({
  type: 'write',
  kind: 'update',
  state: state(versions, rest),
  outcome,
});
const stored = (name, version?, cluster = 'member1') => ({
  type: 'observation',
  cluster,
  name,
  content: version && wantedOn('member1', name, state({ [name]: version })),
});
const deleted = (name) => stored(name);
const settled = { type: 'settled' };

function historyOf(entries) {
  const history = new History('app');
  for (const entry of entries) history.add(entry);
  return history;
}
const messages = (check, entries) => check(historyOf(entries)).map(({ message }) => message);

describe('what a member stores', () => {
  const [v1, v2, v3, gone] = [ask({ a: 1 }), ask({ a: 2 }), ask({ a: 3 }), ask({})];
  const [a1, a2, a3] = [1, 2, 3].map((version) => stored('a', version));

  test.each([
    ['skipping a version', [v1, v2, v3, a1, a3]],
    ['A, B, A', [v1, v2, v1, a1, a2, a1]],
    ['a write in doubt that happened', [v1, ask({ a: 2 }, 'in doubt'), a1, a2]],
    ['a write in doubt that happened after all', [v1, a1, ask({ a: 2 }, 'in doubt'), settled, a2]],
    ['a delete and a new create', [v1, gone, v2, a1, deleted('a'), a2]],
    ['a late create that is removed again', [v1, a1, gone, deleted('a'), settled, a1, deleted('a')]],
    ['a move', [v1, a1, ask({ a: 1 }, 'acknowledged', { clusters: ['member2'] }), deleted('a')]],
  ])('may follow %s', (_, entries) => expect(messages(orderViolations, entries)).toEqual([]));

  test.each([
    ['an older version', [v1, v2, a2, a1], 'went back'],
    ['B after A, B, A has settled', [v1, a1, v2, v1, settled, a2], 'went back'],
    ['a write in doubt after the next one', [ask({ a: 1 }, 'in doubt'), v2, a2, a1], 'went back'],
    ['a refused write', [v1, ask({ a: 2 }, 'refused'), a2], 'no write asked for'],
    ['a version before it is asked for', [v1, a2, v2], 'no write asked for'],
    ['the wrong cluster', [v1, stored('a', 1, 'member2')], 'no write asked for'],
    [
      'an object without the override of its apply',
      [ask({ a: 1 }, 'acknowledged', { override: { cluster: 'member1', version: 1 } }), a1],
      'no write asked for',
    ],
    ['a delete that nobody asked for', [v1, a1, deleted('a')], 'though it is wanted'],
    ['a late delete', [v1, gone, v2, a1, a2, deleted('a')], 'though it is wanted'],
    [
      'the delete of a protected object',
      [ask({ protected: 1 }), stored('protected', 1), gone, deleted('protected')],
      'is protected',
    ],
    ["a write to another's object", [stored('foreign', 9), ask({ foreign: 1 }), stored('foreign', 1)], "else's"],
    ["the delete of another's object", [stored('foreign', 9), gone, deleted('foreign')], "else's"],
  ])('is faulted for %s', (_, entries, message) =>
    expect(messages(orderViolations, entries)).toEqual([expect.stringContaining(message)]),
  );

  test("a fault comes with the object's history up to then", () => {
    const [{ log }] = orderViolations(historyOf([v1, v2, a2, stored('a', undefined, 'member2'), a1, v3]));
    expect(log.map((line) => line.replace(/^\S+ +|override=\S+ /g, ''))).toEqual([
      'asked   version="1" (update, acknowledged)',
      'asked   version="2" (update, acknowledged)',
      'stored  version="2"',
      'stored  version="1"',
    ]);
  });
});

describe('the ending', () => {
  const first = [ask({ a: 1, b: 1 }), stored('a', 1), stored('b', 1)];
  const inDoubt = ask({ a: 2, b: 2 }, 'in doubt');

  test.each([
    ['the last acknowledged write', first],
    ['a write in doubt that did not happen', [...first, inDoubt]],
    ['a write in doubt that did', [...first, inDoubt, stored('a', 2), stored('b', 2)]],
    ['a protected object that stays', [ask({ protected: 1 }), stored('protected', 1), ask({})]],
  ])('may be %s', (_, entries) => expect(messages(mismatches, entries)).toEqual([]));

  test.each([
    ['a lost update', [...first, ask({ a: 2, b: 1 })]],
    ['a lost delete', [...first, ask({ b: 1 })]],
    ['half of a write in doubt', [...first, inDoubt, stored('a', 2)]],
    ['a write in doubt in place of a later one', [ask({ a: 1 }, 'in doubt'), ask({ a: 2 }), stored('a', 1)]],
    ['a refused write', [...first, ask({ a: 2, b: 1 }, 'refused'), stored('a', 2)]],
    ['a late create that stays', [ask({ a: 1 }), ask({}), stored('a', 1)]],
  ])('is faulted for %s', (_, entries) =>
    expect(messages(mismatches, entries)).toEqual(['app/a on member1 is not as the last write left it']),
  );
});

test('one write breaks the silence', () => {
  const counts = (member2) => new Map(Object.entries({ member1: 5, member2 }));
  expect(idleWrites(counts(7), counts(7))).toEqual([]);
  expect(idleWrites(counts(7), counts(8))).toMatchObject([{ message: 'member2 was sent writes while at rest: 1' }]);
});
