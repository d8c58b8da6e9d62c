import { sleep } from '@flotilla/core';
import { expect, test } from 'vitest';
import { InFlight } from './in-flight.ts';
import { WorkerPool } from './worker-pool.ts';

const named = (name, count) => Array.from({ length: count }, (_, index) => `${name}-${index}`);

function poolOf(size, inFlight = new InFlight()) {
  const [started, endings, finished] = [[], [], []];
  const pool = new WorkerPool(inFlight, (key) => new Promise((end) => started.push(key) && endings.push(end)));
  pool.resize(size);
  const run = (name, keys, isEdit = false) => void pool.run(keys, isEdit).then(() => finished.push(name));
  const endOne = async () => {
    await sleep(0);
    endings.shift()();
    await sleep(0);
  };
  return { pool, started, finished, run, endOne };
}

test('a job ends with the last of its keys, and as many keys run as there are workers, across jobs', async () => {
  const { pool, started, finished, run, endOne } = poolOf(3);
  run('first', ['a', 'b']);
  run('second', ['c', 'd', 'e']);
  await endOne();
  expect([started, finished]).toEqual([['a', 'b', 'c', 'd'], []]);
  await endOne();
  expect([pool.active, finished]).toEqual([3, ['first']]);
});

test('jobs that come for a running key wait for one more run, after that one', async () => {
  const { pool, started, finished, run, endOne } = poolOf(4);
  for (const name of ['first', 'second', 'third']) run(name, ['a'], true);
  await sleep(0);
  expect(started).toEqual(['a']);
  await endOne();
  expect(finished).toEqual(['first']);
  await endOne();
  expect([started, finished, pool.active]).toEqual([['a', 'a'], ['first', 'second', 'third'], 0]);
});

test.each([
  ['new', false],
  ['key-500', false],
  ['new', true],
])('an edit of %s is among the next three, amid 1,000 keys (of edits: %s)', async (edited, ofEdits) => {
  const { started, finished, run, endOne } = poolOf(1);
  for (const key of named('key', 1000)) run(key, [key], ofEdits);
  run('edit', [edited], true);
  for (let runs = 0; runs < 4; runs++) await endOne();
  expect(started.slice(1, 4)).toContain(edited);
  expect(finished).toEqual(expect.arrayContaining(edited === 'new' ? ['edit'] : ['edit', edited]));
});

test('edits that come faster than they run starve neither a backlog nor earlier edits', async () => {
  const { finished, run, endOne } = poolOf(1);
  run('backlog', named('key', 4));
  for (let turn = 0; turn < 12; turn++) {
    for (const key of named(`edit-${turn}`, 2)) run(key, [key], true);
    await endOne();
  }
  expect(finished).toEqual(expect.arrayContaining(['backlog', 'edit-0-0', 'edit-0-1']));
});

test('there is room until twice as many keys wait as there are workers, whatever edits wait', () => {
  const { pool, run } = poolOf(2);
  run('edits', named('edit', 10), true);
  run('first', named('a', 3));
  expect(pool.room).toBe(1);
  run('second', named('b', 3));
  expect(pool.room).toBe(0);
});

test('an agent with too many keys in flight leaves each cluster one worker, and no fewer', async () => {
  const inFlight = Object.assign(new InFlight(), { count: 10_000 });
  const { started, run, endOne } = poolOf(2, inFlight);
  run('job', ['a', 'b', 'c', 'd']);
  await sleep(0);
  expect(started).toEqual(['a']);
  inFlight.count = 1;
  await endOne();
  expect([started, inFlight.count]).toEqual([['a', 'b', 'c'], 2]);
});

test('a stopped pool starts nothing, and leaves its job unfinished', async () => {
  const { pool, started, finished, run, endOne } = poolOf(1);
  run('job', ['a', 'b']);
  await Promise.all([pool.stop(), endOne()]);
  expect([started, finished]).toEqual([['a'], []]);
});
