import { limits } from '@flotilla/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { contextWith } from '../reading/trees.fixture.ts';
import { withTimeLimit } from './time-limit.ts';

test('a render has its two minutes, not counting fetches, and no clock runs after it', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const slow = contextWith({
    fetcher: { fetch: () => vi.advanceTimersByTimeAsync(0).then(() => vi.advanceTimersByTime(limits.fetchMs)) },
  });
  await withTimeLimit(slow, async ({ fetcher, signal }) => {
    vi.advanceTimersByTime(limits.renderMs - 1);
    await fetcher.fetch({ type: 'git', url: 'https://example.com/a' });
    expect(signal.aborted).toBe(false);
    vi.advanceTimersByTime(1);
    expect(signal.reason).toMatchObject({ reason: 'TimedOut', message: 'The render was ended after 120 seconds.' });
  });
  await withTimeLimit(slow, async () => {});
  expect(vi.getTimerCount()).toBe(0);
});
