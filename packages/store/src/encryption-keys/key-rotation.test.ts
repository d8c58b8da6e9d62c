import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { generateKey, idOfKey, keysOf } from '../codec.ts';
import { hubKeys, memberKeys } from '../layout.ts';
import { redisForTest } from '../redis/redis.fixture.ts';
import { addToKeyFile, readKeyFile } from './key-file.ts';

const access = { server: 'https://127.0.0.1:1', token: 'token' };
const memberNamed = (name) => ({
  name,
  id: 'id',
  clusterUid: name,
  dataKey: generateKey(),
  access,
  workers: 1,
  qps: 0,
});

/** A store with one member, whose key is a secret of two lines. */
async function storeWithKeyFile() {
  const { redis, open } = await redisForTest();
  const folder = mkdtempSync(join(tmpdir(), 'flotilla-keys-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [file, copy] = [join(folder, 'key'), join(folder, 'copy')];
  const secret = `${generateKey()}\n${generateKey()}\n`;
  writeFileSync(file, secret);
  copyFileSync(file, copy);
  const openWith = async (keyFile) => open({ key: await readKeyFile(keyFile), keyFile });
  const store = await openWith(file);
  const member = await store.catalog.transact((draft) => draft.put('members', memberNamed('eu')));
  await store.member(member).configure({ hubName: 'flotilla', access, workers: 1, qps: 0 });

  const keyIdsInUse = async () => {
    const texts = [...(await redis.hvals(hubKeys.rows)), await redis.hget(memberKeys(member).config, 'dataKey')];
    return [...new Set(texts.map((text) => text.slice(0, 16)))];
  };
  return { redis, store, file, copy, openWith, keyIdsInUse };
}

const finished = (store) =>
  expect.poll(async () => (await store.keys.finish()).waitingFor, { timeout: 5000 }).toEqual([]);

test('a hub with a copy of the key file writes all through a rotation, and gets the new key', async () => {
  const { redis, store, file, copy, openWith, keyIdsInUse } = await storeWithKeyFile();
  const other = await openWith(copy);
  const [identity, plan] = [store.keyId, store.seal({ saved: true })];
  let written = 0;
  const rotation = { isOver: false };
  const writing = (async () => {
    for (; !rotation.isOver; written++)
      await other.catalog.transact((draft) => draft.put('members', { ...memberNamed('us'), workers: written + 1 }));
  })();

  await store.keys.begin();
  await finished(store);
  rotation.isOver = true;
  await writing;

  const ring = await readKeyFile(file);
  expect(await readKeyFile(copy)).toBe(ring);
  expect(await keyIdsInUse()).toEqual([idOfKey(keysOf(ring)[0])]);
  expect(JSON.stringify(await redis.xrange(hubKeys.log, '-', '+'))).not.toContain(identity);
  const restarted = await openWith(copy);
  expect(restarted.catalog.current.get('members', 'us').workers).toBe(written);
  expect([restarted.keyId, restarted.unseal(plan)]).toEqual([identity, { saved: true }]);
});

test('a rotation that is cut short after any step goes on with the same key, and then shuts the old one out', async () => {
  const { redis, store, file, copy, openWith, keyIdsInUse } = await storeWithKeyFile();
  const key = generateKey();
  await addToKeyFile(file, key);
  await store.close();

  const second = await openWith(file);
  await second.catalog.transact((draft) => draft.put('members', memberNamed('us')));
  expect(await keyIdsInUse()).toEqual([second.keyId]);
  await second.keys.begin();
  await second.close();

  const third = await openWith(file);
  expect(third.catalog.current.all('members')).toHaveLength(2);
  await third.keys.begin();
  await finished(third);
  expect(await keyIdsInUse()).toEqual([idOfKey(key)]);

  const rows = await redis.hgetall(hubKeys.rows);
  await expect(openWith(copy)).rejects.toThrow(`encrypted with key ${idOfKey(key)}`);
  expect(await redis.hgetall(hubKeys.rows)).toEqual(rows);
});

test('a rotation waits for a process that cannot keep the key, and leaves a foreign key file alone', async () => {
  const { store, copy, openWith } = await storeWithKeyFile();
  const other = await openWith(copy);
  const [own, foreign] = [readFileSync(copy), generateKey()];
  writeFileSync(copy, foreign);
  await expect(other.keys.begin()).rejects.toThrow('no longer has the key in use');

  await store.keys.begin();
  const waitingFor = async () => (await store.keys.finish()).waitingFor;
  await expect.poll(waitingFor, { timeout: 5000 }).toEqual([expect.stringContaining(`${copy} lacks key`)]);
  expect(readFileSync(copy, 'utf8')).toBe(foreign);
  expect(await store.keys.isUnderWay()).toBe(true);

  writeFileSync(copy, own);
  await finished(store);
  expect(await store.keys.isUnderWay()).toBe(false);
});

test('a key that the user lists above the old secret leaves that one as it was', async () => {
  const { copy } = await storeWithKeyFile();
  const secret = generateKey();
  writeFileSync(copy, secret);
  const old = await readKeyFile(copy);
  writeFileSync(copy, `# flotilla keys\r\n${generateKey()}\r\n\r\n${secret}\r\n`);
  expect(keysOf(await readKeyFile(copy))).toEqual([expect.any(String), old]);
  writeFileSync(copy, `# flotilla keys\nshort\n${secret}\n`);
  await expect(readKeyFile(copy)).rejects.toThrow('shorter than 32 bytes');
});
