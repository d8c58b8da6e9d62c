import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findPrograms, freePort } from '@flotilla/sandbox';
import { Redis } from 'ioredis';
import { expect, vi } from 'vitest';
import { ownCertificate } from '../../packages/hub/src/running/data-folder/certificates.ts';
import { start } from './processes.ts';
import { scratchFolder } from './scratch.ts';

/** A `cert` and `key` for 127.0.0.1, with their new `authority`. */
export function loopbackCertificate() {
  return ownCertificate(join(scratchFolder(), 'ca.pem'), ['127.0.0.1'], console)(undefined, Date.now());
}

/**
 * A redis-server process on loopback, with its `port`, its `folder`, and a `client` that is logged in. It ends with the file.
 * Once it has ended, `again` starts another on the same port and files.
 * @param options.tls Its `cert` and `key`, and their `authority`. It then takes TLS alone.
 */
export async function startRedisServer(settings = [], { password, tls, sentinel } = {}) {
  const [programs, port] = await Promise.all([findPrograms(['redis-server']), freePort()]);
  const cwd = scratchFolder(tls && { cert: tls.cert, key: tls.key, authority: tls.authority });
  const files = [`tls-cert-file ${cwd}/cert`, `tls-key-file ${cwd}/key`, `tls-ca-cert-file ${cwd}/authority`];
  const lines = [
    'bind 127.0.0.1',
    ...(tls
      ? ['port 0', `tls-port ${port}`, 'tls-auth-clients no', 'tls-replication yes', ...files]
      : [`port ${port}`]),
    ...(password ? [`requirepass ${password}`] : []),
    ...(sentinel ? [] : ['appendonly yes', 'appendfsync always', 'save ""', 'repl-diskless-sync-delay 0']),
    ...settings,
  ];
  writeFileSync(join(cwd, 'redis.conf'), lines.join('\n'));
  const again = async () => {
    const server = start(programs['redis-server'], ['redis.conf', ...(sentinel ? ['--sentinel'] : [])], { cwd });
    await server.printed(sentinel ? '+monitor' : 'Ready to accept');
    const client = new Redis({ host: '127.0.0.1', port, password, tls: tls && { ca: tls.authority } });
    void server.ended.then(() => client.disconnect());
    return Object.assign(server, {
      port,
      folder: cwd,
      client: client.on('error', () => {}),
      authorityFile: join(cwd, 'authority'),
      again,
    });
  };
  return again();
}

const slotRanges = [
  [0, 5460],
  [5461, 10_922],
  [10_923, 16_383],
];

async function startClusterNode() {
  const bus = await freePort();
  const node = await startRedisServer(['cluster-enabled yes', `cluster-port ${bus}`]);
  return Object.assign(node, { bus, id: await node.client.call('CLUSTER', 'MYID') });
}

/** Three real masters of a Redis Cluster, with its `url`. Each of the `nodes` has its `id`. */
export async function startRedisCluster() {
  const nodes = await Promise.all(
    slotRanges.map(async (range, index) => {
      const node = await startClusterNode();
      await node.client.call('CLUSTER', 'SET-CONFIG-EPOCH', index + 1);
      await node.client.call('CLUSTER', 'ADDSLOTSRANGE', ...range);
      return node;
    }),
  );
  const meetAll = async ({ client }) => {
    for (const { port, bus } of nodes) await client.call('CLUSTER', 'MEET', '127.0.0.1', port, bus);
  };
  for (const node of nodes) await meetAll(node);
  const formed = async () => {
    for (const { client } of nodes)
      await vi.waitFor(async () => expect(await client.cluster('INFO')).toContain('cluster_state:ok'), 30_000);
  };
  await formed();
  return {
    nodes,
    url: `redis+cluster://${nodes.map(({ port }) => `127.0.0.1:${port}`).join(',')}`,
    /** Adds a node that copies this master. It may take over once every node has heard of it. */
    async addReplica(master) {
      const replica = await startClusterNode();
      await meetAll(replica);
      nodes.push(replica);
      await formed();
      await replica.client.call('CLUSTER', 'REPLICATE', master.id);
      const expectInSync = async () => expect(await replica.client.info()).toContain('master_link_status:up');
      await vi.waitFor(expectInSync, 30_000);
      return replica;
    },
    /** Kills these nodes, and starts each again on its files. */
    async crash(meanwhile = () => {}, victims = nodes) {
      await Promise.all(victims.map((node) => node.stop('SIGKILL')));
      meanwhile();
      await Promise.all(victims.map(async (node) => Object.assign(node, await node.again())));
      await formed();
    },
    stop: () => Promise.all(nodes.map((node) => node.stop('SIGKILL'))),
  };
}
