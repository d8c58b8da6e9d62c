import { expect, test } from 'vitest';
import { DirtySet } from './dirty-set.ts';

const isDue = (key) => !key.startsWith('report');

function underWay() {
  const list = new DirtySet();
  for (let index = 0; index < 1000; index++) list.add(`key-${index}`);
  expect(list.takeBatch(isDue)).toHaveLength(100);
  return list;
}

test('an edit goes ahead of a large change, whatever else has changed that needs no dispatch', () => {
  const list = underWay();
  for (let index = 0; index < 50; index++) list.add(`report-${index}`);
  list.add('edit');
  expect(list.takeBatch(isDue)).toEqual(['edit']);
  expect(list.takeBatch(isDue)[0]).toBe('key-100');
});

test('edits that never stop starve no key, and each is taken once', () => {
  const list = underWay();
  const taken = [];
  for (let round = 0; round < 20; round++) {
    list.add(`edit-${round}`);
    taken.push(...list.takeBatch(isDue));
  }
  expect([list.isEmpty, taken.length, new Set(taken).size]).toEqual([true, 920, 920]);
});
