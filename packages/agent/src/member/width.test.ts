import { expect, test } from 'vitest';
import { Width } from './width.ts';

const auto = { qps: 0 };

function write(width, times, elapsedMs) {
  for (let index = 0; index < times; index++) width.written(elapsedMs);
}

test.each([
  [auto, 0, 8],
  [auto, 40, 8],
  [auto, 100, 68],
  [auto, 300, 128],
  [{ qps: 50 }, 300, 23],
  [{ workers: 8, qps: 0 }, 300, 8],
  [{ workers: 200, qps: 0 }, 1, 200],
])('with %j, a member %i ms away gets %i workers', (settings, roundTripMs, workers) => {
  expect(new Width().decide(settings, roundTripMs, 0)).toBe(workers);
});

test('slow writes do not widen a near member', () => {
  const width = new Width();
  write(width, 100, 2000);
  expect(width.decide(auto, 2, 0)).toBe(8);
});

test('a distant member that takes 20 writes a second (simulated) gets few workers, and more once it is fast', () => {
  const width = new Width();
  const afterRounds = (msPerWrite) => {
    for (let round = 0; round < 10; round++) {
      const workers = width.decide(auto, 100, 0);
      write(width, workers, Math.max(workers * msPerWrite, 100 + msPerWrite));
    }
    return width.decide(auto, 100, 0);
  };
  expect([afterRounds(50), afterRounds(1)]).toEqual([13, 68]);
});

test('writes that time out narrow a distant member, and only accepted ones widen it again', () => {
  const width = new Width();
  const afterRound = (outcome, elapsedMs) => {
    for (let left = width.decide(auto, 300, 0); left > 0; left--) width[outcome](elapsedMs);
    return width.decide(auto, 300, 0);
  };
  expect([afterRound('failed', 30_000), afterRound('failed', 305), afterRound('written', 305)]).toEqual([8, 8, 128]);
});

test('writes that wait for new connections do not narrow a distant member', () => {
  const width = new Width();
  width.decide(auto, 100, 0);
  write(width, 1, 105);
  write(width, 67, 320);
  expect(width.decide(auto, 100, 0)).toBe(68);
});

test('429s that were in flight together halve the width once, and later ones halve it down to one', () => {
  const width = new Width();
  const settings = { workers: 12, qps: 0 };
  width.decide(settings, 0, 0);
  const after = (sentAt, now) => (width.throttled(sentAt, now), width.decide(settings, 0, now));
  expect([after(0, 10), after(5, 20), after(2000, 2010), after(4000, 4010), after(6000, 6010)]).toEqual([
    6, 6, 3, 1, 1,
  ]);
});

test('a 429 pauses for its Retry-After, for a second without one, and for a minute at most', () => {
  const width = new Width();
  const until = (now, retryAfterMs) => (width.throttled(0, now, retryAfterMs), width.pausedUntil);
  expect([until(0), until(0, 5000), until(10, 1000), until(10, 3_600_000)]).toEqual([1000, 5000, 5000, 60_010]);
});

test('after a 429 each round gives a worker back, and 30 s without one give all back', () => {
  const width = new Width();
  width.decide(auto, 300, 0);
  width.throttled(0, 0);
  write(width, 64, 305);
  expect([1000, 30_999, 31_000].map((now) => width.decide(auto, 300, now))).toEqual([65, 65, 128]);
});
