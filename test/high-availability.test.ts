import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { freePort } from '@flotilla/sandbox';
import { fetch } from 'undici';
import { afterAll, test } from 'vitest';
import {
  configMap,
  members,
  pathTo,
  scratchFolder,
  startFlotilla,
  TestHub,
  uniqueName,
  withRedis,
} from './harness/index.ts';
import { errorOf } from './harness/programs.ts';
import { joinPull, startPullAgent } from './harness/pulling.ts';
import { loopbackCertificate, startRedisServer } from './harness/redis-servers.ts';
import { newToken } from './harness/tokens.ts';

const [member, edge] = members;

const hubs = [];
afterAll(() => Promise.all(hubs.map((hub) => hub.stop())));

async function startHub(options) {
  const hub = await TestHub.start(options);
  hubs.push(hub);
  return hub;
}

/** Another hub, on a copy of this one's data folder. */
async function startPeerOf({ name, flags, dataDir }) {
  const hub = Object.assign(new TestHub(), { name, flags, port: await freePort() });
  cpSync(dataDir, hub.dataDir, { recursive: true });
  await hub.restart();
  hubs.push(hub);
  return hub;
}

/** A list that grows by each event of a watch on this object's collection. */
async function eventsOf(api, object) {
  const url = `${api.server}${pathTo(object, { collection: true })}?watch=true&resourceVersion=0`;
  const { body } = await fetch(url, { dispatcher: api.dispatcher, headers: { authorization: `Bearer ${api.token}` } });
  const events = [];
  const read = async () => {
    for await (const line of createInterface(Readable.fromWeb(body).on('error', () => {}))) {
      const { type, object: seen } = JSON.parse(line);
      events.push(`${type} ${seen.metadata.name} ${seen.data?.value}`);
    }
  };
  read().catch(() => {});
  return events;
}

async function timed(action) {
  const startedAt = performance.now();
  await action();
  return performance.now() - startedAt;
}

test.concurrent(
  'two hubs both serve, and one takes over when the other is frozen, stopped or killed',
  async ({ expect }) => {
    const redis = await startRedisServer();
    const first = await startHub({ members: [member], flags: ['--redis', `redis://127.0.0.1:${redis.port}/2`] });
    const second = await startPeerOf(first);
    const ns = uniqueName();
    const settings = (value) => configMap(ns, 'settings', { value });
    const leads = (hub) =>
      expect.poll(async () => (await hub.client.status()).leader.hub).toMatch(new RegExp(`:${hub.port}$`));

    await leads(first);
    const seenByFirst = await eventsOf(first.api, settings(''));
    await second.deploy([settings('1')], { app: ns, to: 'all' });
    for (const value of ['2', '3']) await second.api.patch(settings(''), { data: { value } });
    await expect.poll(() => seenByFirst).toEqual(['ADDED settings 1', 'MODIFIED settings 2', 'MODIFIED settings 3']);

    first.process.child.kill('SIGSTOP');
    expect(await timed(() => leads(second))).toBeLessThan(15_000);
    await second.deploy([settings('4')], { app: ns });
    first.process.child.kill('SIGCONT');
    await expect.poll(() => first.process.stderr).toContain('Another hub leads');
    await first.deploy([settings('5')], { app: ns });
    await leads(second);

    await second.process.stop();
    expect(await timed(() => leads(first))).toBeLessThan(4000);
    await first.process.stop('SIGKILL');
    first.port = await freePort();
    await first.restart();
    expect(await timed(() => leads(first))).toBeLessThan(4000);
    expect((await member.get(settings(''))).data).toEqual({ value: '5' });
  },
);

test.concurrent(
  'through Sentinel and TLS, a failover that loses writes takes nothing back from a push or a pull cluster',
  async ({ expect }) => {
    const tls = await loopbackCertificate();
    const secured = { tls, password: 'data-secret' };
    const master = await startRedisServer([], secured);
    const replica = await startRedisServer([`replicaof 127.0.0.1 ${master.port}`, 'masterauth data-secret'], secured);
    await expect.poll(() => replica.client.info('replication')).toContain('master_link_status:up');
    const sentinel = await startRedisServer(
      [
        `sentinel monitor main 127.0.0.1 ${master.port} 1`,
        'sentinel auth-pass main data-secret',
        'sentinel down-after-milliseconds main 4000',
      ],
      { tls, password: 'sentinel-secret', sentinel: true },
    );
    const sentinels = `127.0.0.1:${await freePort()},127.0.0.1:${sentinel.port}`;
    const untrusting = `rediss+sentinel://:data-secret@${sentinels}/main?sentinelPassword=sentinel-secret`;
    const refusal = errorOf(
      startFlotilla(['hub', '--data-dir', scratchFolder(), '--listen', '127.0.0.1:0', '--redis', untrusting]).ended,
    );
    const hub = await startHub({
      members: [member],
      flags: ['--no-agents', '--redis', `${untrusting}&ca=${master.authorityFile}`],
    });
    const config = await joinPull(hub, 'edge');
    const pullAgent = startPullAgent(config, edge);
    await hub.startAgent();

    const ns = uniqueName();
    const [changed, added, removed] = ['changed', 'added', 'removed'].map(
      (name) => (value) => configMap(ns, name, { value }),
    );
    await hub.deploy([changed('1'), removed('1')], { app: ns, to: 'all' });
    await master.client.pipeline().set('marker', 1).wait(1, 10_000).exec();
    await master.client.acl('SETUSER', 'default', '-psync', '-sync');
    await master.client.client('KILL', 'TYPE', 'replica');
    await hub.deploy([changed('2'), added('2')], { app: ns });
    await hub.remove([removed('1')]);
    const seenOnClusters = await Promise.all([member, edge].map((cluster) => eventsOf(cluster, changed(''))));
    expect(await replica.client.acl('USERS')).toEqual(['default']);

    // The former master stays up, and would go on taking writes.
    await sentinel.client.call('SENTINEL', 'FAILOVER', 'main');
    await expect.poll(() => hub.process.stderr).toContain('A failover of Redis lost changes');
    await master.stop('SIGKILL');
    await expect.poll(() => hub.deploy([added('3')], { app: ns })).toBeDefined();
    expect((await hub.api.get(changed(''))).data).toEqual({ value: '2' });
    await hub.settled([changed(''), removed('')]);
    for (const seen of seenOnClusters)
      await expect
        .poll(() => seen.toSorted((a, b) => a.localeCompare(b)))
        .toEqual(['ADDED added 2', 'ADDED changed 2', 'MODIFIED added 3']);
    expect(await replica.client.acl('USERS')).toContain(config.redis.user);
    await pullAgent.stop();

    expect(await refusal).toMatch(/no sentinel names the master main.*certificate/);
    expect((await refusal) + hub.process.stderr + hub.agents[0].stdout).not.toMatch(/data-secret|sentinel-secret/);
  },
);

test.concurrent(
  "when the hub's own Redis is frozen, full or out of disk, writers are told quickly and all resumes",
  async ({ expect }) => {
    const hub = await startHub({ members: [member] });
    const ns = uniqueName();
    const apply = (name) => hub.client.apply([configMap(ns, name)], { app: ns, to: 'all' });
    const resumes = async (name) => {
      await expect.poll(() => apply(name)).toBeDefined();
      await hub.settled([configMap(ns, name)]);
    };
    const pid = await withRedis(hub, async (redis) => Number(/process_id:(\d+)/.exec(await redis.info('server'))[1]));

    const prometheus = await newToken(hub, 'viewer');
    process.kill(pid, 'SIGSTOP');
    const refused = async () => {
      await expect(apply('frozen')).rejects.toThrow(/cannot reach Redis \(it has not answered/);
      expect(await prometheus.api.get('/metrics')).toContain('\nflotilla_redis_up 0\n');
      await expect(prometheus.client.status()).rejects.toThrow('cannot reach Redis');
      // The cause may name a server of Redis.
      await expect(hub.api.get('/readyz')).rejects.toThrow(/The hub cannot reach Redis\.$/);
    };
    expect(await timed(refused).finally(() => process.kill(pid, 'SIGCONT'))).toBeLessThan(10_000);
    await resumes('frozen');

    await withRedis(hub, (redis) => redis.config('SET', 'maxmemory', 1));
    await expect(apply('full')).rejects.toThrow(/Redis is full/);
    expect((await hub.client.status()).templates).toHaveLength(1);
    await withRedis(hub, (redis) => redis.config('SET', 'maxmemory', 0));
    await resumes('full');

    // Redis ends when it cannot write its file, and the one that the hub starts next has no such limit.
    execFileSync('prlimit', [`--pid=${pid}`, '--fsize=1', '--core=0']);
    await expect(apply('no-disk')).rejects.toThrow(/disk is not full/);
    await resumes('no-disk');
    expect(await member.list(`/api/v1/namespaces/${ns}/configmaps`)).toHaveLength(3);
  },
);
