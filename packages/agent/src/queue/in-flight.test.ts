import { expect, test } from 'vitest';
import { InFlight } from './in-flight.ts';

function agentWith(count) {
  const time = { at: 60_000, idleMs: 60_000 };
  const inFlight = new InFlight(() => ({ ...time }));
  inFlight.count = count;
  const allowedAfter = (busyMs, idleMs) => {
    time.at += busyMs + idleMs;
    time.idleMs += idleMs;
    return inFlight.allowed(8);
  };
  return { inFlight, allowedAfter };
}

test('with many keys running, near clusters get their workers only while the agent mostly waits', () => {
  const { allowedAfter } = agentWith(100);
  const allowed = [allowedAfter(0, 0), allowedAfter(90, 10), allowedAfter(10, 3000), allowedAfter(200, 0)];
  expect(allowed).toEqual([1, 1, 8, 1]);
});

test('the rest between two bursts does not count as waiting', () => {
  const { inFlight, allowedAfter } = agentWith(100);
  allowedAfter(0, 0);
  inFlight.count = 0;
  expect(allowedAfter(100, 0)).toBe(8);
  inFlight.count = 100;
  expect(allowedAfter(0, 60_000)).toBe(1);
});

test('a wider cluster keeps its workers on a busy agent, up to the limit for all', () => {
  expect([100, 512].map((count) => agentWith(count).inFlight.allowed(64))).toEqual([64, 1]);
  expect(agentWith(512).inFlight.allowed(0)).toBe(0);
});
