import { cellOf, emptyCell, displayStates } from '@flotilla/core';
import { expect, test } from 'vitest';
import { arrange } from './arrange.ts';

const cellsOf = (words) => words.split(' ').map((word) => (displayStates.includes(word) ? cellOf(word) : emptyCell));
const row = (name, words) => ({ kind: 'application', name, objects: 1, cells: cellsOf(words).join('') });
const names = (items) => items.map(({ name }) => name);

const fleet = {
  clusters: ['c-10', 'c-9', 'down', 'sick'].map((name) => ({ name, ready: name === 'down' ? 'False' : 'True' })),
  rows: [
    row('a', 'Healthy Healthy - Healthy'),
    row('b', 'Progressing Healthy - Healthy'),
    row('c', 'Healthy Healthy - Failing'),
    row('d', 'Held Healthy - Drifted'),
  ],
};

test('what is wrong goes to the top left, and a rollout moves no column', () => {
  const { rows, columns, tally } = arrange(fleet);
  expect(names(rows)).toEqual(['c', 'd', 'b', 'a']);
  expect(names(columns)).toEqual(['sick', 'down', 'c-9', 'c-10']);
  expect(tally).toEqual({ Failing: 1, Drifted: 1, Held: 1, Progressing: 1, Healthy: 8 });
});

test('order and counts go by what the filters leave', () => {
  const { rows, columns, tally } = arrange(fleet, { columns: ' C-1' });
  expect([names(rows), names(columns)]).toEqual([['d', 'b', 'a', 'c'], ['c-10']]);
  expect(tally).toEqual({ Held: 1, Progressing: 1, Healthy: 2 });
});
