import { expect, test } from 'vitest';
import { SweepSlots } from './sweep-slots.ts';

test('ten sweeps start at once and further ones 3 s apart, and a later one does not wait', () => {
  const slots = new SweepSlots();
  expect(Array.from({ length: 12 }, () => slots.book(0))).toEqual([...Array(10).fill(0), 3000, 6000]);
  expect(slots.book(9000)).toBe(0);
});
