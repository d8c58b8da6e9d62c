import { freePort } from '@flotilla/sandbox';
import { generateKey, HubStore } from '@flotilla/store';
import { expect, test } from 'vitest';
import { configMap, hubForFile, members, startFlotilla, scratchFolder, uniqueName } from './harness/index.ts';
import { loopbackCertificate, startRedisCluster, startRedisServer } from './harness/redis-servers.ts';

const cluster = await startRedisCluster();
const hub = await hubForFile({ members, flags: ['--redis', cluster.url] });

const many = (ns, count, value) => Array.from({ length: count }, (_, at) => configMap(ns, `settings-${at}`, { value }));

async function expectOnMembers(ns, values) {
  for (const member of members)
    expect((await member.list(`/api/v1/namespaces/${ns}/configmaps`)).map(({ data }) => data.value)).toEqual(values);
}

async function homeOf(pattern) {
  for (const node of cluster.nodes) {
    const [key] = await node.client.keys(pattern);
    if (key) return { node, key };
  }
}

/** Each node's ID, epoch and slots, as this node knows them. */
async function viewOf({ client }) {
  const rows = (await client.cluster('NODES')).trim().split('\n').sort();
  return rows.map((row) => row.split(' ').toSpliced(1, 5).join(' ')).join('\n');
}

/** Moves the slot of a key to another node, as `redis-cli --cluster reshard` does. */
async function move({ node: from, key }, to) {
  // A node that has not heard of the last move would take its epoch again, and Redis could then lose the slot.
  await expect.poll(async () => new Set(await Promise.all(cluster.nodes.map(viewOf))).size).toBe(1);
  const slot = await from.client.call('CLUSTER', 'KEYSLOT', key);
  await to.client.call('CLUSTER', 'SETSLOT', slot, 'IMPORTING', from.id);
  await from.client.call('CLUSTER', 'SETSLOT', slot, 'MIGRATING', to.id);
  for (let keys; (keys = await from.client.call('CLUSTER', 'GETKEYSINSLOT', slot, 100)).length > 0;)
    await from.client.call('MIGRATE', '127.0.0.1', to.port, '', 0, 5000, 'REPLACE', 'KEYS', ...keys);
  for (const { client } of new Set([to, ...cluster.nodes]))
    await client.call('CLUSTER', 'SETSLOT', slot, 'NODE', to.id);
}

test('objects are applied, edited and removed while keys move so that every node has some', async () => {
  const ns = uniqueName();
  await hub.deploy(many(ns, 5, '1'), { app: ns, to: 'all' });
  const patterns = ['*{hub}:head', ...members.map(({ name }) => `*{${name}.*:config`)];
  await hub.client.apply(many(ns, 5, '2'), { app: ns });
  for (const [index, pattern] of patterns.entries()) {
    const [home, to] = [await homeOf(pattern), cluster.nodes[index % 3]];
    if (home.node !== to) await move(home, to);
  }

  await expect.poll(() => hub.client.apply(many(ns, 4, '3'), { app: ns, prune: true })).toBeDefined();
  await hub.settled(many(ns, 5));
  await expectOnMembers(ns, Array(4).fill('3'));
  for (const { client } of cluster.nodes) expect(await client.keys('*:works')).toHaveLength(1);
});

test('an acknowledged apply survives kill -9 of the hub and of every node, and the loss of its jobs', async () => {
  const ns = uniqueName();
  await hub.client.apply(many(ns, 40, '1'), { app: ns, to: 'all' });
  hub.process.child.kill('SIGKILL');
  await cluster.crash();
  for (const { client } of cluster.nodes) for (const key of await client.keys('*:queue:*')) await client.del(key);

  await hub.restart();
  await hub.settled(many(ns, 40));
  await expectOnMembers(ns, Array(40).fill('1'));
});

test('pull mode is refused, and nothing is registered', async () => {
  await expect(hub.client.joinPull({ name: 'edge' })).rejects.toThrow('Pull mode does not run on a Redis Cluster');
  expect((await hub.client.status()).clusters).toHaveLength(members.length);
});

test('the plain URL of a node is refused with the right one', async () => {
  const address = `127.0.0.1:${cluster.nodes[0].port}`;
  const { code, stderr } = await startFlotilla(['hub', '--data-dir', scratchFolder(), '--redis', `redis://${address}`])
    .ended;
  expect([code, stderr]).toEqual([1, expect.stringContaining(`Give its URL as redis+cluster://${address}`)]);
});

test('a store reaches the nodes over TLS and as an ACL user, and leaves no connection when it closes', async () => {
  const settings = [
    'cluster-enabled yes',
    `cluster-port ${await freePort()}`,
    'tls-cluster yes',
    'cluster-announce-ip 127.0.0.1',
  ];
  const { client, port, authorityFile } = await startRedisServer(settings, {
    tls: await loopbackCertificate(),
    password: 'other',
  });
  await client.acl('SETUSER', 'hub', 'on', '>secret', '+@all', '~*', '&*');
  await client.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
  await expect.poll(() => client.cluster('INFO')).toContain('cluster_state:ok');
  const open = (query) =>
    HubStore.open({
      redisUrl: `rediss+cluster://hub:secret@127.0.0.1:${port}${query}`,
      key: generateKey(),
      hubName: 'flotilla',
    });

  const refusal = open('').catch(({ message }) => message);
  const store = await open(`?ca=${authorityFile}`);
  await store.catalog.transact((draft) => draft.put('manifests', { id: 'one', template: 't' }));
  await store.waitUntilDurable();
  expect(await refusal).toContain('certificate');
  expect(await client.client('LIST')).toContain('user=hub');
  await store.close();
  await expect.poll(() => client.client('LIST')).not.toContain('user=hub');
});
