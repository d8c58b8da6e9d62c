import { expect, test } from 'vitest';
import { Distance } from './distance.ts';

const periodMs = 60_000;

/** Each read is `[seconds, elapsedMs, idleMs]`, and by default the agent was idle throughout. */
function roundTripAfter(...reads) {
  const distance = new Distance();
  for (const [seconds, elapsedMs, idleMs = elapsedMs] of reads)
    distance.record({ elapsedMs, idleMs }, seconds * 1000, periodMs);
  return distance.roundTripMs;
}

test('a member is near until it has answered, and a handshake does not count once a faster reply has come', () => {
  expect(roundTripAfter()).toBe(0);
  expect(roundTripAfter([0, 310], [1, 102], [2, 105])).toBe(102);
});

test('an overloaded member is near as long as one reply in two periods is fast', () => {
  expect(roundTripAfter([0, 900], [1, 3], [30, 700], [61, 800], [120, 2000])).toBe(3);
});

test('a member that thaws after a long freeze is still near', () => {
  expect(roundTripAfter([0, 3], [600, 30_000])).toBe(3);
});

test('a busy agent does not take its own delay for distance, and does not forget a distance that it has seen', () => {
  expect(roundTripAfter([0, 400, 2], [1, 250, 0])).toBe(2);
  expect(roundTripAfter([0, 101], [1, 400, 0], [61, 250, 0])).toBe(101);
});

test('the estimate follows a member that comes nearer at once, and one that moves away after two periods', () => {
  expect(roundTripAfter([0, 200], [1, 5])).toBe(5);
  expect(roundTripAfter([0, 5], [61, 200], [122, 200])).toBe(200);
});
