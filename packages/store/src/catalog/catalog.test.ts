import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { generateKey } from '../codec.ts';
import { hubKeys } from '../layout.ts';
import { redisForTest } from '../redis/redis.fixture.ts';
import { loggedRows } from './log-entry.ts';
import { StagedRows } from './staged-rows.ts';

const row = (id, count = 1) => ({ id, template: 't', count });
const increment = (draft) => draft.put('manifests', row('n', (draft.get('manifests', 'n')?.count ?? 0) + 1));

test('transactions that lose a race with another hub run again, so no update is lost', async () => {
  const { open } = await redisForTest();
  const stores = [await open(), await open()];
  let runs = 0;
  const count = async ({ catalog }) => {
    for (let round = 0; round < 200; round++) await catalog.transact((draft) => (runs++, increment(draft)));
  };
  await Promise.all(stores.map(count));

  expect(runs).toBeGreaterThan(400);
  expect((await open()).catalog.current.get('manifests', 'n')).toMatchObject({ count: 400, version: 400 });
});

test('a transaction that throws stores nothing, and does not harm those that share its commit', async () => {
  const { open } = await redisForTest();
  const { catalog } = await open();
  const fail = (draft) => {
    draft.put('manifests', row('half'));
    throw new Error('refused');
  };
  const results = await Promise.allSettled(
    [increment, increment, fail, increment].map((decide) => catalog.transact(decide)),
  );

  expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'fulfilled', 'rejected', 'fulfilled']);
  expect((await open()).catalog.current.all('manifests')).toMatchObject([{ id: 'n', count: 3 }]);
});

test("a hub hears of another's commits, and starts afresh when it has missed more than the log holds", async () => {
  const { open } = await redisForTest();
  const [writer, follower] = [(await open()).catalog, (await open()).catalog];
  await follower.transact((draft) => draft.put('manifests', row('old')));
  const heard = [];
  follower.subscribe({
    changed: (changes) => heard.push(changes.map(({ key, after }) => [key, after?.count])),
    reset: () => heard.push('reset'),
  });

  await writer.transact((draft) => (draft.delete('manifests', 'old'), increment(draft)));
  await follower.refresh();
  for (let round = 0; round < 250; round++) await writer.transact(increment);
  await follower.refresh();

  expect(heard).toEqual([
    [
      ['old', undefined],
      ['n', 1],
    ],
    'reset',
  ]);
  expect(follower.current.get('manifests', 'n').count).toBe(251);
});

const many = (draft, count, fields = {}) => {
  for (let index = 0; index < count; index++)
    draft.put('works', { id: `${index}`, cluster: `c${index}`, template: 'web', options: {}, ...fields });
};

test('a commit of several pieces reaches subscribers in order, and makes a hub that follows read all again', async () => {
  const { open } = await redisForTest();
  const [writer, follower] = [(await open()).catalog, (await open()).catalog];
  await writer.transact((draft) => draft.put('works', { cluster: 'gone', template: 'web' }));
  await follower.refresh();
  const heard = { sizes: [], versions: [], steps: new Set(), resets: 0 };
  follower.subscribe({ reset: () => heard.resets++ });
  writer.subscribe({
    changed(changes) {
      heard.sizes.push(changes.length);
      heard.versions.push(writer.current.version - changes.at(-1).version);
      for (const { before, after } of changes) heard.steps.add(`${before?.cluster} to ${after?.generation}`);
    },
  });
  await writer.transact((draft) => (many(draft, loggedRows, { generation: 2 }), draft.delete('works', 'gone/web')));
  await follower.refresh();

  expect(heard).toEqual({
    sizes: [20_000, 20_000, 10_001],
    versions: [0, 0, 0],
    steps: new Set(['undefined to 2', 'gone to undefined']),
    resets: 1,
  });
  expect(follower.current.count('works')).toBe(loggedRows);
  expect(follower.current.get('works', 'c49999/web')).toEqual(writer.current.get('works', 'c49999/web'));
});

test.each([
  ['its connection breaks', ({ own }) => (own.disconnect(true), once(own, 'ready'))],
  ['its rows expire', ({ redis, staged }) => redis.del(staged.key)],
  ['another hub commits', ({ other }) => other.transact(increment)],
])('a staged commit stores nothing if %s meanwhile', async (_, disturb) => {
  const { open, redis } = await redisForTest();
  const [{ journal }, other] = [(await open()).catalog, (await open()).catalog];
  const spy = vi.spyOn(StagedRows.prototype, 'add').mockImplementationOnce(async function (rows) {
    await this.add(rows);
    await disturb({ own: journal.redis, redis, other, staged: this });
  });
  onTestFinished(() => spy.mockRestore());
  const entries = Array.from({ length: loggedRows + 1 }, (_, at) => ({ table: 'waits', key: `${at}`, after: {} }));

  const { head } = await journal.watchHead();
  expect(await journal.commit(head, { head: { ...head, commit: 'large', version: 9 } }, [{ entries }])).toBe(false);
  expect(await redis.keys(hubKeys.stagedRows('*'))).toEqual([]);
  expect((await open()).catalog.current.count('waits')).toBe(0);
});

test('the catalog is read whole although another hub commits between the pieces', async () => {
  const { open } = await redisForTest();
  const [writer, { journal }] = [(await open()).catalog, (await open()).catalog];
  await writer.transact((draft) => many(draft, 7000, { generation: 0 }));
  let generation = 0;
  const rewrite = (draft) => {
    many(draft, ++generation % 2 ? 20 : 1000, { generation });
    for (let index = 0; index < 50; index++) draft.delete('works', `c${7000 - 50 * generation + index}/web`);
  };
  const pipeline = journal.redis.pipeline.bind(journal.redis);
  journal.redis.pipeline = () => {
    const commands = pipeline();
    const exec = commands.exec.bind(commands);
    return Object.assign(commands, { exec: () => writer.transact(rewrite).then(() => exec()) });
  };
  const { head, rows } = await journal.readAll();

  const versionsIn = (reader) =>
    reader
      .all('works')
      .map((work) => `${work.cluster}@${work.version}`)
      .sort();
  expect(generation).toBeGreaterThan(2);
  expect(head.version).toBe(writer.current.version);
  expect(versionsIn(rows)).toEqual(versionsIn(writer.current));
});

test('a full Redis refuses a commit whole, and takes the next once it has room', async () => {
  const { open, redis } = await redisForTest({ maxmemory: '8mb' });
  const { catalog } = await open();
  const fill = (draft) =>
    Array.from({ length: 2000 }, (_, index) =>
      draft.put('manifests', { ...row(`e${index}`), message: 'x'.repeat(5000) }),
    );

  await expect(catalog.transact(fill)).rejects.toThrow(/OOM.*Nothing was stored/);
  expect(await redis.hlen(hubKeys.rows)).toBe(0);
  expect(catalog.current.all('manifests')).toEqual([]);
  await expect(catalog.transact(increment)).resolves.toMatchObject({ count: 1 });
});

test('with Redis gone, a write fails instead of waiting', async () => {
  const { open, kill } = await redisForTest();
  const { catalog } = await open();
  await kill();
  await expect(catalog.transact(increment)).rejects.toMatchObject({ code: 'ServiceUnavailable' });
});

test('a store of another key, another name or a newer format is refused, and left as it is', async () => {
  const { open, redis } = await redisForTest();
  await (await open()).catalog.transact(increment);
  const rows = await redis.hgetall(hubKeys.rows);

  await expect(open({ key: generateKey() })).rejects.toThrow(/encrypted with key/);
  await expect(open({ hubName: 'other' })).rejects.toThrow(/--name flotilla/);
  await redis.hset(hubKeys.head, 'format', 3);
  await expect(open()).rejects.toThrow(/format 3/);
  expect(await redis.hgetall(hubKeys.rows)).toEqual(rows);
});
