import { expect, test } from 'vitest';
import { stuckJobs } from './stuck-jobs.ts';

const queueShowing = (...readings) => ({ name: 'the queue', dueJobs: async () => readings.shift() });

test('a job that stays is stuck, and neither one that ends nor a new one is', async () => {
  expect(await stuckJobs(queueShowing(['1', '2'], ['2', '3']), 0)).toEqual([
    { message: 'Job 2 is stuck in the queue', log: [] },
  ]);
  expect(await stuckJobs(queueShowing(['1'], ['1'], ['2']), 60_000)).toEqual([]);
});
