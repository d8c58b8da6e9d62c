import { once } from 'node:events';
import { freePort } from '@flotilla/sandbox';
import { generateKey, HubStore } from '@flotilla/store';
import { describe, expect, onTestFinished, test } from 'vitest';
import { HubLink } from '../packages/agent/src/pulling/hub-link.ts';
import { encodeCommand } from '../packages/store/src/pull/resp-filter.ts';
import {
  configMap,
  hubForFile,
  members,
  namespace,
  startFlotilla,
  scratchFolder,
  uniqueName,
} from './harness/index.ts';
import { joinPull, startPullAgent } from './harness/pulling.ts';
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

const nodesAgree = () => expect.poll(async () => new Set(await Promise.all(cluster.nodes.map(viewOf))).size).toBe(1);

/** Moves the slot of a key to another node, as `redis-cli --cluster reshard` does. */
async function move({ node: from, key }, to, midway = async () => {}) {
  // A node that has not heard of the last move would take its epoch again, and Redis could then lose the slot.
  await nodesAgree();
  const slot = await from.client.call('CLUSTER', 'KEYSLOT', key);
  await to.client.call('CLUSTER', 'SETSLOT', slot, 'IMPORTING', from.id);
  await from.client.call('CLUSTER', 'SETSLOT', slot, 'MIGRATING', to.id);
  await midway();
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

describe('a pull cluster', () => {
  const [edge] = members;
  const ns = uniqueName();
  let config, owner;

  async function expectServed(value) {
    await expect.poll(() => hub.client.apply(many(ns, 1, value), { app: ns, to: 'all' })).toBeDefined();
    await expect.poll(async () => (await edge.get(many(ns, 1)[0]))?.data.value).toBe(value);
    await expect.poll(async () => (await hub.statesOf(many(ns, 1)[0]))?.edge).toBe('Applied');
  }

  async function portsWithUser() {
    const lists = await Promise.all(cluster.nodes.map(({ client }) => client.acl('USERS')));
    return cluster.nodes.filter((_, at) => lists[at].includes(config.redis.user)).map(({ port }) => port);
  }

  /** Opens a tunnel as an agent does. Gives a function that sends a command, and gives its short reply. */
  async function tunnel() {
    const link = new HubLink(config, (await edge.get(namespace('kube-system'))).metadata.uid);
    const socket = await link.tunnel();
    onTestFinished(() => void socket.destroy());
    return async (...words) => {
      socket.write(encodeCommand(...words));
      return String(await once(socket, 'data'));
    };
  }

  test("is served on the node with its keys, and is told no address while they move away from the hub's", async () => {
    await hub.client.unjoin(edge.name);
    config = await joinPull(hub, 'edge');
    await startPullAgent(config, edge).printed('is running');
    await expectServed('1');
    const [from, home] = [await homeOf('*{edge.*:works'), (await homeOf('*{hub}:head')).node];
    await expect.poll(portsWithUser).toEqual([from.node.port]);

    owner = cluster.nodes.find((node) => node !== from.node && node !== home);
    const send = await tunnel();
    await move(from, owner, async () => {
      expect(await send('GET', `${from.key}:absent`)).toMatch(/^-TRYAGAIN \D+$/);
    });
    const listener = home.client.duplicate();
    onTestFinished(() => listener.disconnect());
    await listener.psubscribe('*{edge.*:reports');
    await Promise.all([once(listener, 'pmessage'), expectServed('2')]);
    await expect.poll(portsWithUser).toEqual([owner.port]);
  });

  test('goes on after a replica takes over, and after that node restarts', async () => {
    owner = await cluster.addReplica(owner);
    await nodesAgree();
    await owner.client.cluster('FAILOVER', 'TAKEOVER');
    await nodesAgree();
    await expectServed('3');
    await expect.poll(portsWithUser).toEqual([owner.port]);

    await cluster.crash(undefined, [owner]);
    await expectServed('4');
  });

  test('loses its old password on every node at a new join, and its user at the unjoin', async () => {
    const { user, password } = config.redis;
    const leaveUserEverywhere = () =>
      Promise.all(cluster.nodes.map(({ client }) => client.acl('SETUSER', user, 'on', `>${password}`)));
    await leaveUserEverywhere();
    await joinPull(hub, 'edge');
    for (const { client } of cluster.nodes) await expect(client.auth(user, password)).rejects.toThrow('WRONGPASS');

    await leaveUserEverywhere();
    await hub.client.unjoin('edge');
    await expect.poll(portsWithUser).toEqual([]);
  });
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
