import { expect, onTestFinished, test, vi } from 'vitest';
import { Limiter } from './limiter.ts';

test('callers pass in order, a few in each turn, and at once after a quiet turn', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const limiter = new Limiter(2);
  const passed = [];
  const come = (names) => names.forEach((name) => void limiter.pass().then(() => passed.push(name)));
  come([1, 2, 3, 4, 5]);
  await Promise.resolve();
  expect(passed).toEqual([1, 2]);
  await vi.advanceTimersToNextTimerAsync();
  expect(passed).toEqual([1, 2, 3, 4]);
  await vi.advanceTimersToNextTimerAsync();
  await vi.advanceTimersToNextTimerAsync();
  come([6, 7]);
  await Promise.resolve();
  expect(passed).toEqual([1, 2, 3, 4, 5, 6, 7]);
});
