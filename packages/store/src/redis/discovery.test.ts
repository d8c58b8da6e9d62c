import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { freePort } from '@flotilla/sandbox';
import { expect, onTestFinished, test } from 'vitest';
import { hubKeys } from '../layout.ts';
import { redisForTest, sentinelForTest } from './redis.fixture.ts';

const syncAtOnce = { 'repl-diskless-sync-delay': 0 };
const addressesOf = (...servers) => servers.map(({ port }) => `127.0.0.1:${port}`).join(',');

async function acknowledge(hub, id) {
  await hub.catalog.transact((draft) => draft.put('manifests', { id, template: 't' }));
  await hub.waitUntilDurable();
}

/** Writes again and again, until an acknowledged write is found on this server. */
const expectWritesReach = (hub, { redis }) =>
  expect.poll(() => acknowledge(hub, 'after').then(() => redis.hexists(hubKeys.rows, 'manifests:after'))).toBe(1);

/** The master refuses to be made a replica, as if Sentinel could not reach it, and so takes writes after a failover. */
async function underSentinel() {
  const [master, replica] = await Promise.all([redisForTest(syncAtOnce), redisForTest()]);
  await replica.redis.replicaof('127.0.0.1', master.port);
  await expect.poll(() => master.redis.info('replication')).toContain('state=online');
  await master.redis.acl('SETUSER', 'default', '-slaveof', '-replicaof');
  const sentinel = await sentinelForTest(master.port);
  const failOver = async () => {
    await expect.poll(() => sentinel.redis.call('SENTINEL', 'FAILOVER', 'main')).toBe('OK');
    await expect.poll(() => masterBy(sentinel)).toBe(replica.port);
  };
  return { master, replica, sentinel, failOver };
}

const masterBy = async ({ redis }) => Number((await redis.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', 'main'))[1]);

test("a master is left though the failover's announcement was missed", async () => {
  const { master, replica, sentinel, failOver } = await underSentinel();
  await sentinel.redis.acl('SETUSER', 'hub', 'on', '>secret', '+@all', '-subscribe');
  const login = 'sentinelUsername=hub&sentinelPassword=secret';
  const hub = await master.open({ redisUrl: `redis+sentinel://${addressesOf(sentinel)}/main/0?${login}` });
  await acknowledge(hub, 'before');
  await failOver();
  await expectWritesReach(hub, replica);
});

test('a sentinel that missed the failover is not believed', async () => {
  const { master, replica, sentinel, failOver } = await underSentinel();
  // Sentinels tell each other of a failover through the servers' channels, which this one may not use.
  for (const { redis } of [master, replica]) await redis.acl('SETUSER', 'cut-off', 'on', '>secret', '+ping', '+info');
  const stale = await sentinelForTest(master.port, [
    'sentinel auth-user main cut-off',
    'sentinel auth-pass main secret',
  ]);
  await failOver();

  await acknowledge(await master.open({ redisUrl: `redis+sentinel://${addressesOf(stale, sentinel)}/main` }), 'after');
  expect(await masterBy(stale)).toBe(master.port);
  expect(await replica.redis.hkeys(hubKeys.rows)).toEqual(['manifests:after']);
});

async function clusterNode(settings = {}) {
  const bus = await freePort();
  return {
    bus,
    ...(await redisForTest({ 'cluster-enabled': 'yes', 'cluster-port': bus, ...syncAtOnce, ...settings })),
  };
}

async function soleMaster(settings) {
  const node = await clusterNode(settings);
  await node.redis.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
  await expect.poll(() => node.redis.cluster('INFO')).toContain('cluster_state:ok');
  return node;
}

test('a Redis Cluster is followed from a single node to the replica that takes over', async () => {
  const [master, replica] = await Promise.all([soleMaster(), clusterNode()]);
  const hub = await master.open({ redisUrl: `redis+cluster://${addressesOf(master)}` });
  await acknowledge(hub, 'before');

  await replica.redis.call('CLUSTER', 'MEET', '127.0.0.1', master.port, master.bus);
  await expect.poll(async () => replica.redis.cluster('REPLICATE', await master.redis.cluster('MYID'))).toBe('OK');
  await expect.poll(() => replica.redis.info('replication')).toContain('master_link_status:up');
  // A replica takes over only the slots that it has heard of, which can be later than the data.
  await expect.poll(() => replica.redis.cluster('INFO')).toContain('cluster_state:ok');
  await expect.poll(() => master.redis.cluster('NODES')).toContain('slave');
  await replica.redis.cluster('FAILOVER', 'TAKEOVER');
  await expectWritesReach(hub, replica);
  const member = { name: 'one', id: 'id', dataKey: master.options.key };
  await expect.poll(() => hub.member(member).configure({ workers: 1 })).toBe(true);
});

test("a Redis Cluster whose nodes were all replaced is found again by the URL's address", async () => {
  const [first, second] = await Promise.all([1, 2].map(() => soleMaster({ 'cluster-announce-ip': '127.0.0.1' })));
  let { port } = first;
  const service = createServer((client) => pipeline(client, connect(port, '127.0.0.1'), client, () => {}));
  await once(service.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void service.close());
  const hub = await first.open({ redisUrl: `redis+cluster://${addressesOf(service.address())}` });
  await acknowledge(hub, 'before');

  ({ port } = second);
  await first.kill();
  await expectWritesReach(hub, second);
});

test('where no master is found, the error gives the reason of each server', async () => {
  const server = await redisForTest();
  const addresses = addressesOf({ port: await freePort() }, server);
  const urls = [`redis+sentinel://${addresses}/main`, `redis+cluster://${addresses}`];
  const errors = await Promise.all(urls.map((redisUrl) => server.open({ redisUrl }).catch(({ message }) => message)));
  expect(errors[0]).toMatch(/no sentinel names the master main.*ECONNREFUSED.*unknown command/);
  expect(errors[1]).toMatch(/no node of the Redis Cluster lists its slots(?=.*ECONNREFUSED)(?=.*support disabled)/);
});
