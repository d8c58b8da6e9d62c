import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HubStore, readKeyFile } from '@flotilla/store';
import { expect, test } from 'vitest';
import { Api, configMap, hubForFile, members, proxyForFile, scratchFolder, uniqueName } from './harness/index.ts';
import { errorOf, outputOf } from './harness/programs.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy], flags: ['--no-agents'] });
const keyFile = join(hub.dataDir, 'hub.key');
const patiently = { timeout: 40_000, interval: 200 };

/** What an agent on another machine is given. */
function copyOfDataFolder() {
  const folder = scratchFolder();
  for (const name of ['hub.json', 'hub.key']) cpSync(join(hub.dataDir, name), join(folder, name));
  return folder;
}

const agentFolder = copyOfDataFolder();
const agent = await hub.startAgent('--data-dir', agentFolder);
await hub.ready();

async function storedToken() {
  const store = await HubStore.open({ redisUrl: hub.redisUrl, key: await readKeyFile(keyFile), hubName: hub.name });
  const { token } = store.catalog.current.get('members', member.name).access;
  await store.close();
  return token;
}

const statusWith = async (token) => (await new Api({ ...member, token }).call('GET', '/api')).status;
const tokenSecrets = () => member.list(`/api/v1/secrets?labelSelector=flotilla.dev/token-of=${hub.name}`);

async function expectRepair(object) {
  await member.patch(object, { data: { key: 'edited' } });
  await expect.poll(async () => (await member.get(object)).data, patiently).toEqual(object.data);
}

const ns = uniqueName();
const object = configMap(ns, 'settings');
await hub.deploy([object], { app: ns, to: 'all' });
const firstToken = await storedToken();

test('after a token is rotated, watches and drift repair go on without a restart (K 7562)', async () => {
  expect(await outputOf(hub.run(['rotate', 'credentials', '--all']))).toContain(`${member.name} has a new token`);
  expect(await storedToken()).not.toBe(firstToken);
  expect(await tokenSecrets()).toHaveLength(1);

  proxy.dropConnections();
  await expectRepair(object);
  expect(agent.stderr.match(/Serving the cluster/g)).toHaveLength(1);
  await expect(hub.client.rotateCredential('nowhere')).rejects.toThrow('no cluster named nowhere');
});

test('the key is rotated under a running agent, and the old key then opens nothing', async () => {
  const stale = copyOfDataFolder();
  const identity = await hub.client.identity();
  expect(await outputOf(hub.run(['rotate', 'key']))).toContain('Everything is under the new key');
  expect(readFileSync(join(agentFolder, 'hub.key'), 'utf8')).toBe(readFileSync(keyFile, 'utf8'));
  expect(await hub.client.identity()).toEqual(identity);
  expect((await hub.client.audit({ action: 'rotate-key' })).entries).toMatchObject([{ token: 'admin' }]);

  writeFileSync(join(stale, 'hub.json'), JSON.stringify({ name: hub.name, redisUrl: hub.redisUrl }));
  const starts = [['agent'], ['hub', '--redis', hub.redisUrl, '--listen', '127.0.0.1:0']];
  for (const message of await Promise.all(starts.map((words) => errorOf(hub.run([...words, '--data-dir', stale])))))
    expect(message).toMatch(/encrypted with key \w+, but this is key \w+.*Nothing was changed/);
  await hub.deploy([configMap(ns, 'after')], { app: ns });
});

test('a hub that is killed in a rotation keeps a token that works, and revokes the others once it is back', async () => {
  await hub.ready();
  const before = await storedToken();
  const request = proxy.hold('POST', '/token');
  const cutShort = hub.client.rotateCredential(member.name).catch((error) => error);
  const held = await request;
  // The hub's routine check may begin a second revocation, so every one is held.
  const revocations = [];
  const release = proxy.intercept('GET', 'token-of', (exchange) => revocations.push(exchange));
  await held.forward();
  await expect.poll(() => revocations.length).toBeGreaterThan(0);
  await hub.process.stop('SIGKILL');
  expect(await cutShort).toBeInstanceOf(Error);

  const after = await storedToken();
  expect(after).not.toBe(before);
  expect(await statusWith(after)).toBe(200);
  expect(await tokenSecrets()).toHaveLength(2);
  release();
  for (const exchange of revocations) exchange.drop();
  await hub.restart();
  await expect.poll(tokenSecrets, patiently).toHaveLength(1);
  await expectRepair(object);
  await expect.poll(() => statusWith(firstToken), patiently).toBe(401);
});
