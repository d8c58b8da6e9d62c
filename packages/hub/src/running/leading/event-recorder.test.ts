import { expect, onTestFinished, test, vi } from 'vitest';
import { EventRecorder } from './event-recorder.ts';

test('an edit to 10,000 clusters writes no more than a template keeps, and its one failure (simulated store)', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const added = [];
  const writer = { add: ({ message }) => added.push(message), flush: vi.fn(async () => {}), expire: async () => {} };
  const recorder = new EventRecorder(writer, { warn: expect.unreachable });
  await vi.advanceTimersByTimeAsync(0);
  const record = (cluster, state) =>
    recorder.record({ work: { templateUid: 'uid', cluster }, report: { state, message: 'why' } }, 0);

  for (let at = 0; at < 10_000; at++) record(`c${at}`, 'Applied');
  expect(added.splice(0)).toHaveLength(40);
  for (const [cluster, state] of [
    ['late', 'Retrying'],
    ['late', 'Failed'],
    ['late', 'Applied'],
    ['c0', 'Applied'],
  ])
    record(cluster, state);
  expect(added.splice(0)).toEqual(['Failed on cluster late: why', 'Applied to cluster c0']);

  await vi.advanceTimersByTimeAsync(61_000);
  expect(writer.flush).toHaveBeenCalledOnce();
  record('late', 'Applied');
  expect(added).toEqual(['Applied to cluster late']);
  await recorder.stop();
});
