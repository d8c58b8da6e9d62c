import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { sleep } from './clock.ts';
import { Loop } from './loop.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('many wake-ups during a run make one more run', async () => {
  const task = vi.fn(() => sleep(100));
  const loop = new Loop(task, { onError: () => {} });
  loop.wake();
  await vi.advanceTimersByTimeAsync(50);
  for (let times = 0; times < 5; times++) loop.wake();
  await vi.advanceTimersByTimeAsync(1000);
  expect(task).toHaveBeenCalledTimes(2);
});

test('a failed run is told and repeated, and a stopped loop runs no more', async () => {
  const onError = vi.fn();
  const task = vi.fn().mockRejectedValueOnce(new Error('down')).mockResolvedValue(undefined);
  const loop = new Loop(task, { everyMs: 1000, onError });
  loop.wake();
  await vi.advanceTimersByTimeAsync(1600);
  await loop.stop();
  await vi.advanceTimersByTimeAsync(5000);
  expect([task.mock.calls.length, onError.mock.calls.length]).toEqual([3, 1]);
});
