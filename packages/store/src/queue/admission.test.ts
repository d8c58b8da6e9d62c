import { expect, onTestFinished, test, vi } from 'vitest';
import { Admission } from './admission.ts';

/** 48 queues at work, and three that wait. */
function crowd(utilization) {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const admission = new Admission(() => ({ utilization }));
  const [atWork, admitted] = [Array.from({ length: 48 }, () => ({})), []];
  for (const queue of atWork) admission.enter(queue);
  for (const name of ['a', 'b', 'c']) admission.wait({ name }, () => admitted.push(name));
  return { admission, atWork, admitted };
}

test('a queue gets its turn when another is done, in the order of their coming', () => {
  const { admission, atWork, admitted } = crowd(1);
  admission.leave({});
  expect(admitted).toEqual([]);
  for (const queue of [atWork[0], atWork[0], atWork[1]]) admission.leave(queue);
  expect([admitted, admission.isCrowded]).toEqual([['a', 'b'], true]);
  for (const queue of atWork) admission.leave(queue);
  expect([admitted, admission.isCrowded]).toEqual([['a', 'b', 'c'], false]);
});

test('clusters that are stuck hold up no other while the agent is idle', () => {
  const { admitted } = crowd(0);
  vi.advanceTimersByTime(75);
  expect(admitted).toEqual(['a', 'b', 'c']);
});

test('while something else keeps the process busy, one queue still starts each second', () => {
  const { admitted } = crowd(1);
  vi.advanceTimersByTime(2100);
  expect(admitted).toEqual(['a', 'b']);
});
