import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Limiter } from './limiter.ts';

test('callers pass in order, a few in each turn, and at once after a quiet turn', async () => {
  const limiter = new Limiter(2);
  const passed = [];
  const come = (names) => names.forEach((name) => void limiter.pass().then(() => passed.push(name)));
  come([1, 2, 3, 4, 5]);
  await Promise.resolve();
  expect(passed).toEqual([1, 2]);
  await setImmediate();
  expect(passed).toEqual([1, 2, 3, 4]);
  await setImmediate();
  await setImmediate();
  come([6, 7]);
  await Promise.resolve();
  expect(passed).toEqual([1, 2, 3, 4, 5, 6, 7]);
});
