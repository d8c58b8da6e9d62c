import { sleep } from '@flotilla/core';
import { expect, test } from 'vitest';
import { WorkerPool } from './worker-pool.ts';

function poolOf(size, inFlight = { count: 0 }) {
  const [started, endings] = [[], []];
  const pool = new WorkerPool(inFlight, (key) => new Promise((end) => started.push(key) && endings.push(end)));
  pool.resize(size);
  const endOne = async (again = false) => {
    endings.shift()(again);
    await sleep(0);
  };
  return { pool, started, endOne };
}

test('a key that is added while it is running runs once more, after that run', async () => {
  const { pool, started, endOne } = poolOf(4);
  for (let times = 0; times < 3; times++) pool.add(['a'], true);
  await sleep(0);
  expect(started).toEqual(['a']);
  await endOne();
  await endOne();
  expect([started, pool.active]).toEqual([['a', 'a'], 0]);
});

test('an agent with too many keys in flight leaves each cluster one worker, and no fewer', async () => {
  const inFlight = { count: 10_000 };
  const { pool, started, endOne } = poolOf(2, inFlight);
  pool.add(['a', 'b', 'c', 'd']);
  await sleep(0);
  expect(started).toEqual(['a']);
  inFlight.count = 1;
  await endOne();
  expect([started, inFlight.count]).toEqual([['a', 'b', 'c'], 2]);
});

test('a stopped pool starts nothing, and tells what is left', async () => {
  const { pool, started, endOne } = poolOf(1);
  pool.add(['a', 'b']);
  await sleep(0);
  await Promise.all([pool.stop(), endOne(true)]);
  expect([started, pool.unfinished]).toEqual([['a'], ['b', 'a']]);
});
