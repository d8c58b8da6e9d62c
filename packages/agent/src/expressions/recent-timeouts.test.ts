import { expect, test } from 'vitest';
import { RecentTimeouts } from './recent-timeouts.ts';

test('a timeout blocks its own object, several block the expression, and all are forgotten', () => {
  const timeouts = new RecentTimeouts();
  timeouts.record('slow', 'a', 0);
  expect([timeouts.isBlocked('slow', 'a', 1), timeouts.isBlocked('slow', 'z', 1)]).toEqual([true, false]);
  timeouts.record('slow', 'b', 1000);
  timeouts.record('slow', 'c', 2000);
  expect([timeouts.isBlocked('slow', 'z', 2001), timeouts.isBlocked('quick', 'a', 2001)]).toEqual([true, false]);
  expect(timeouts.isBlocked('slow', 'c', 10_000)).toBe(false);
});
