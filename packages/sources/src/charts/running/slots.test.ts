import { expect, it } from 'vitest';
import { untilAborted } from '../../until-aborted.ts';
import { Slots } from './slots.ts';

const never = new AbortController().signal;

function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

it('runs no more at once than it has slots, and drops work that is given up in the queue', async () => {
  const [slots, started, done, giveUp] = [new Slots(2, 0), [], gate(), new AbortController()];
  const run = (name, signal = never) => slots.run(signal, () => (started.push(name), done));
  const runs = Promise.allSettled([run('a'), run('b'), run('c', giveUp.signal), run('d')]);
  await expect.poll(() => started).toEqual(['a', 'b']);
  giveUp.abort();
  done.open();
  expect((await runs).map(({ status }) => status === 'fulfilled')).toEqual([true, true, false, true]);
  expect(started).toEqual(['a', 'b', 'd']);
});

it('lets others pass any number that wait, of which only a few stay alive', async () => {
  const [slots, answer] = [new Slots(1, 2), gate()];
  let [alive, starts] = [0, 0];
  const waiting = Array.from({ length: 5 }, () =>
    slots.run(never, ({ signal, waitFor }) => {
      alive++;
      starts++;
      return untilAborted(waitFor(answer), signal).finally(() => alive--);
    }),
  );
  expect(await slots.run(never, async () => alive)).toBe(2);
  answer.open('found');
  expect(await Promise.all(waiting)).toEqual(Array(5).fill('found'));
  expect(starts).toBe(8);
});

it('loses no slot to work that ends while it waits', async () => {
  const [slots, answer, crash] = [new Slots(1, 1), gate(), gate()];
  const ended = slots.run(never, ({ waitFor }) => Promise.race([waitFor(answer), crash]));
  await slots.run(never, async () => crash.open());
  await ended;
  answer.open();

  const [started, done] = [[], gate()];
  const runs = ['a', 'b'].map((name) => slots.run(never, () => (started.push(name), done)));
  await expect.poll(() => started).toEqual(['a']);
  done.open();
  await Promise.all(runs);
});
