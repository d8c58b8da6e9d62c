import { cpSync, readdirSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import {
  configMap,
  hubForFile,
  hubForTest,
  members,
  scratchFolder,
  startFlotilla,
  uniqueName,
} from './harness/index.ts';
import { errorOf, outputOf } from './harness/programs.ts';
import { joinPull, startPullAgent } from './harness/pulling.ts';
import { startRedisCluster, startRedisServer } from './harness/redis-servers.ts';
import { newToken } from './harness/tokens.ts';

const [member, edge] = members;
let redis = await startRedisServer();
const hub = await hubForFile({
  members: [member],
  flags: ['--no-agents', '--redis', `redis://127.0.0.1:${redis.port}`],
});
const pullAgent = startPullAgent(await joinPull(hub, 'edge'), edge);
afterAll(() => pullAgent.stop());
let agent = await hub.startAgent();

// The tests tell one story, and run in order.
const ns = uniqueName();
const settings = (value) => configMap(ns, 'settings', { value });
const [deleted, grown] = [configMap(ns, 'deleted'), configMap(ns, 'grown')];
const appendOnlyFolder = join(redis.folder, 'appendonlydir');
await hub.deploy([settings('1'), deleted, grown], { app: ns, to: 'all' });

const valuesOnMembers = () => Promise.all([member, edge].map(async (one) => (await one.get(settings(''))).data.value));
const suspensions = async () => (await hub.client.status()).suspensions ?? [];
const pause = [{ scope: 'all', reason: expect.stringContaining('Redis went back in time') }];

/** Gives a function that puts a copy of the folder, as it is now, in its place. */
function snapshotOf(folder) {
  const copy = scratchFolder();
  cpSync(folder, copy, { recursive: true });
  return () => {
    rmSync(folder, { recursive: true });
    cpSync(copy, folder, { recursive: true });
  };
}

async function crashRedis(meanwhile = () => {}) {
  await redis.stop('SIGKILL');
  meanwhile();
  redis = await redis.again();
}

/** Skips the 8 s for which older data keeps the place of an agent that has stopped since. */
async function forgetAgents() {
  await redis.client.del('flotilla:{hub}:push-agents', ...(await redis.client.keys(`*{${member.name}.*:lease`)));
}

/** An agent that has compared the paused Work with its object has made any write that it would make. */
async function comparedOn(...clusters) {
  const waiting = Object.fromEntries(clusters.map((name) => [name, 'Waiting']));
  await expect.poll(() => hub.statesOf(settings(''))).toMatchObject(waiting);
}

test('a crash of the hub and of Redis pauses nothing', async () => {
  await hub.client.apply([settings('2')], { app: ns });
  await hub.process.stop('SIGKILL');
  await crashRedis();
  await hub.restart();
  await hub.settled([settings('2')]);
  expect([await suspensions(), await valuesOnMembers()]).toEqual([[], ['2', '2']]);
});

test('an old snapshot that agents reach first reverts nothing, and its credentials wait for an admin', async () => {
  const [kept, revoked] = [await newToken(hub, 'viewer'), await newToken(hub, 'admin')];
  const goBack = snapshotOf(appendOnlyFolder);
  await hub.client.revokeToken(revoked.name);
  await hub.remove([deleted]);
  await hub.deploy([settings('3'), configMap(ns, 'grown', { key: 'value', more: 'x' })], { app: ns });
  await hub.process.stop();
  await agent.stop();
  await crashRedis(goBack);
  await forgetAgents();
  const listener = redis.client.duplicate();
  await listener.psubscribe('*:reports');
  const requested = new Promise((resolve) => listener.once('pmessage', (_pattern, _channel, text) => resolve(text)));
  agent = await hub.startAgent();
  expect(await requested).toMatch(/^resync/);
  listener.disconnect();

  await hub.restart();
  expect(await suspensions()).toMatchObject(pause);
  for (const { client } of [kept, revoked]) await expect(client.status()).rejects.toThrow('flotilla token confirm');
  await expect.poll(() => pullAgent.stderr).toContain('flotilla token confirm');
  const [status, refusal] = await Promise.all([outputOf(hub.run(['status'])), errorOf(hub.run(['token', 'confirm']))]);
  expect(status).toMatch(/Redis went back in time.*flotilla resume --all/);
  expect(refusal).toMatch(new RegExp(`${revoked.name}.*pull cluster edge.*Nothing was confirmed`, 's'));

  const stale = await hub.client.confirmCredentials({ dryRun: true });
  await hub.client.revokeToken(revoked.name);
  await expect(hub.client.confirmCredentials({ shown: stale.digest })).rejects.toMatchObject({ code: 'Conflict' });
  expect(await outputOf(hub.run(['token', 'confirm', '--yes']))).toContain('Confirmed 1 token');
  await expect(kept.client.status()).resolves.toBeDefined();
  await comparedOn(member.name, 'edge');
  expect(await valuesOnMembers()).toEqual(['3', '3']);
  expect([await member.get(deleted), await edge.get(deleted)]).toEqual([undefined, undefined]);

  await hub.client.resume({ all: true });
  await hub.settled([settings('2'), deleted, grown]);
  expect(await valuesOnMembers()).toEqual(['2', '2']);
  expect((await member.get(grown)).data).toEqual(grown.data);
});

test('a running hub notices a cut append-only file, and keeps its revocations', async () => {
  const revoked = await newToken(hub, 'admin');
  const file = join(
    appendOnlyFolder,
    readdirSync(appendOnlyFolder).find((name) => name.includes('.incr.')),
  );
  const { size } = statSync(file);
  await hub.client.revokeToken(revoked.name);
  await hub.deploy([settings('4')], { app: ns });
  await crashRedis(() => truncateSync(file, size + 10));

  await expect.poll(suspensions).toMatchObject(pause);
  await comparedOn(member.name, 'edge');
  expect(await valuesOnMembers()).toEqual(['4', '4']);
  await expect(revoked.client.status()).rejects.toThrow('revoked');
  expect(await hub.client.confirmCredentials({ dryRun: true })).toMatchObject({ tokens: [], clusters: [] });

  await hub.client.apply([settings('4')], { app: ns });
  await hub.client.resume({ all: true });
  await hub.settled([settings('4')]);
});

test('where the data folder goes back too and every process is new, the member tells', async () => {
  await pullAgent.stop();
  const snapshots = [snapshotOf(hub.dataDir), snapshotOf(appendOnlyFolder)];
  await hub.client.apply([settings('5')], { app: ns });
  await expect.poll(valuesOnMembers).toEqual(['5', '4']);
  await Promise.all([hub.process.stop(), agent.stop()]);
  await crashRedis(() => snapshots.forEach((goBack) => goBack()));
  await forgetAgents();
  await hub.restart();
  expect(await suspensions()).toEqual([]);

  await hub.startAgent();
  await expect.poll(suspensions).toMatchObject(pause);
  await comparedOn(member.name);
  expect(await valuesOnMembers()).toEqual(['5', '4']);
});

test('a hub refuses a Redis that keeps nothing, and names the flag that takes the risk', async () => {
  await redis.client.config('SET', 'appendonly', 'no');
  await expect(hub.client.apply([settings('6')], { app: ns })).rejects.toThrow('may yet lose it');
  const flags = ['--data-dir', scratchFolder(), '--redis', `redis://127.0.0.1:${redis.port}/1`, '--no-agents'];
  const start = (...more) => startFlotilla(['hub', '--listen', '127.0.0.1:0', ...flags, ...more]);
  const [refusal, daring] = await Promise.all([
    errorOf(start().ended),
    start('--redis-accept-loss').printed('is serving'),
  ]);
  expect(refusal).toMatch(/appendonly yes.*--redis-accept-loss/);
  expect((await daring.stop()).stderr).toContain('Acknowledged writes can be lost');
});

test('on a Redis Cluster, older data is noticed too, and every node must keep its writes', async () => {
  const cluster = await startRedisCluster();
  onTestFinished(() => cluster.stop());
  const own = await hubForTest({ members: [member], flags: ['--redis', cluster.url] });
  const object = (value) => configMap(ns, 'on-a-cluster', { value });
  await own.deploy([object('1')], { app: ns, to: 'all' });
  const snapshots = cluster.nodes.map(({ folder }) => snapshotOf(join(folder, 'appendonlydir')));
  await own.deploy([object('2')], { app: ns });
  await cluster.crash(() => snapshots.forEach((goBack) => goBack()));

  await expect.poll(() => own.statesOf(object(''))).toEqual({ [member.name]: 'Waiting' });
  expect((await own.client.status()).suspensions).toMatchObject(pause);
  expect((await member.get(object(''))).data).toEqual({ value: '2' });

  // The last node has none of the hub's own keys.
  await cluster.nodes[2].client.config('SET', 'appendonly', 'no');
  const flags = ['--data-dir', own.dataDir, '--listen', '127.0.0.1:0', '--redis', cluster.url];
  expect(await errorOf(startFlotilla(['hub', ...flags]).ended)).toContain('could lose acknowledged writes');
});
