import { expect, test } from 'vitest';
import { Overruns } from './recent-timeouts.ts';

test('an overrun bars its own object, several bar the expression, and all are forgotten', () => {
  const overruns = new Overruns();
  overruns.note('slow', 'a', 0);
  expect([overruns.bars('slow', 'a', 1), overruns.bars('slow', 'z', 1)]).toEqual([true, false]);
  overruns.note('slow', 'b', 1000);
  overruns.note('slow', 'c', 2000);
  expect([overruns.bars('slow', 'z', 2001), overruns.bars('quick', 'a', 2001)]).toEqual([true, false]);
  expect(overruns.bars('slow', 'c', 10_000)).toBe(false);
});
