import { expect, onTestFinished, test, vi } from 'vitest';
import { Journal } from '../catalog/journal.ts';
import { redisForTest } from '../redis/redis.fixture.ts';
import { duringTerm } from './term.ts';
import { sleep } from '@flotilla/core';

const put =
  (id, message = '') =>
  (draft) =>
    draft.put('manifests', { id, template: 't', message });

async function twoHubs() {
  const { open } = await redisForTest();
  return [await open(), await open()];
}

async function follow(store) {
  const following = await store.follower.start(() => {});
  onTestFinished(() => following.stop());
}

test('a decision that was made before another term began is not committed', async () => {
  const [former, next] = await twoHubs();
  const begin = ({ catalog }, term) => catalog.transact((draft) => draft.put('leaders', { name: 'leader', term }));
  await begin(former, 'one');
  const led = duringTerm(former.catalog, 'one');
  await led.transact(put('in time'));

  const frozen = vi.spyOn(Journal.prototype, 'commit').mockImplementationOnce(async function (...args) {
    await begin(next, 'two');
    return this.commit(...args);
  });
  onTestFinished(() => frozen.mockRestore());
  await expect(led.transact(put('too late'))).rejects.toThrow('no longer leads');
  expect(former.catalog.current.all('manifests')).toMatchObject([{ id: 'in time' }]);
});

test('the lease is waited for while its holder is connected, and no longer', async () => {
  const [first, second] = await twoHubs();
  await Promise.all([first, second].map(follow));
  expect([await first.lease.acquireOrRenew(60_000), await first.lease.acquireOrRenew(60_000)]).toEqual([
    'taken',
    'kept',
  ]);
  expect(await second.lease.acquireOrRenew(60_000)).toBe('refused');
  await first.close();
  await expect.poll(() => second.lease.acquireOrRenew(60_000)).toBe('taken');
});

test('a lease that has run out is kept, unless another hub has taken it', async () => {
  const [first, second] = await twoHubs();
  await Promise.all([first, second].map(follow));
  expect(await first.lease.acquireOrRenew(1)).toBe('taken');
  await sleep(10);
  expect(await first.lease.acquireOrRenew(1)).toBe('kept');
  await sleep(10);
  expect([await second.lease.acquireOrRenew(60_000), await first.lease.acquireOrRenew(1)]).toEqual([
    'taken',
    'refused',
  ]);
});

test('a hub that commits without pause does not starve a slow transaction of another', async () => {
  const [busy, slow] = await twoHubs();
  const hammer = { on: true };
  const hammering = (async () => {
    for (let count = 0; hammer.on; count++) await busy.catalog.transact(put('busy', String(count)));
  })();
  let runs = 0;
  await slow.catalog.transact((draft) => {
    runs++;
    for (let index = 0; index < 5000; index++) put(`large-${index}`)(draft);
  });
  hammer.on = false;
  await hammering;
  expect(runs).toBeLessThan(5);
});

test('a follower sees each small commit by itself, and every deletion at its own version', async () => {
  const [writer, follower] = (await twoHubs()).map(({ catalog }) => catalog);
  await follower.transact(put('old'));
  const heard = [];
  follower.subscribe({ changed: (changes) => heard.push(changes.map((one) => `${one.key}@${one.version}`)) });

  await writer.transact(put('brief'));
  await writer.transact((draft) => draft.delete('manifests', 'brief'));
  await writer.transact(put('large', 'x'.repeat(100_000)));
  await writer.transact((draft) => draft.delete('manifests', 'old'));
  await follower.refresh();
  expect(heard).toEqual([['brief@2'], ['brief@3'], ['large@4', 'old@5']]);
});
