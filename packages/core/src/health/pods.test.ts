import { expect, test } from 'vitest';
import { notReadyCauseOf } from './pods.ts';

const textOf = (container, list = 'containerStatuses') =>
  notReadyCauseOf({ status: { phase: 'Running', [list]: [{ name: 'app', image: 'app:2', ...container }] } }).text;
const waiting = (reason, message?) => ({ state: { waiting: { reason, message } } });
const exit = { terminated: { exitCode: 137, reason: 'OOMKilled', message: 'the last lines of its log' } };

test('each turn of a crash loop reads the same, without the log', () => {
  const turns = [
    { restartCount: 1, state: exit, lastState: exit },
    { restartCount: 1, ...waiting('CrashLoopBackOff', 'back-off 10s'), lastState: exit },
    { restartCount: 2, state: { running: {} }, lastState: exit },
    { restartCount: 7, ...waiting('CrashLoopBackOff', 'back-off 5m0s'), lastState: exit },
  ];
  expect([...new Set(turns.map((turn) => textOf(turn)))]).toEqual([
    'container app is in CrashLoopBackOff: exit code 137 (OOMKilled)',
  ]);
});

test('each turn of a failing pull reads the same', () => {
  const text = 'container app cannot pull app:2 (ErrImagePull, ImagePullBackOff): not found';
  expect(textOf(waiting('ErrImagePull', 'not found'))).toBe(text);
  expect(textOf(waiting('ImagePullBackOff', 'Back-off pulling image "app:2": ErrImagePull: not found'))).toBe(text);
});

test('a container that cannot start says why, in an init container too, but quotes no variable', () => {
  expect(textOf(waiting('CreateContainerConfigError', 'secret "db" not found'), 'initContainerStatuses')).toBe(
    'container app cannot start: CreateContainerConfigError: secret "db" not found',
  );
  expect(textOf(waiting('RunContainerError', 'invalid environment variable "KEY=hunter2"'))).not.toContain('hunter2');
});

test('one restart after a long run is no crash loop', () => {
  const terminated = { exitCode: 1, startedAt: '2025-01-01T00:00:00Z', finishedAt: '2025-01-02T00:00:00Z' };
  expect(textOf({ restartCount: 1, state: { running: {} }, lastState: { terminated } })).toBe(
    'it runs, but is not ready',
  );
});

test('a pod that is ready, done or being deleted has no cause to report', () => {
  expect(notReadyCauseOf({ status: { conditions: [{ type: 'Ready', status: 'True' }] } })).toBeUndefined();
  expect(notReadyCauseOf({ status: { phase: 'Succeeded' } })).toBeUndefined();
  expect(notReadyCauseOf({ metadata: { deletionTimestamp: '2025-01-01T00:00:00Z' } })).toBeUndefined();
});
