import { expect, test } from 'vitest';
import { visibleRange } from './layout.ts';

test('a few items past each edge are drawn, and only those before the grid has been measured', () => {
  expect(visibleRange(280, 280, 28)).toEqual([7, 23]);
  expect(visibleRange(0, -128, 28)).toEqual([0, 3]);
});
