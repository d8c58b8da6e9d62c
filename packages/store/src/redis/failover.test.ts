import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { PassThrough, pipeline } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { AgentStore } from '../agent-store.ts';
import { generateKey } from '../codec.ts';
import { LeaseLost } from '../members/agent-side.ts';
import { auditActions, audited, redisForTest } from './redis.fixture.ts';

const put = (id) => (draft) => draft.put('manifests', { id, template: 't' });
const idsIn = ({ catalog }) =>
  catalog.current
    .all('manifests')
    .map(({ id }) => id)
    .sort();
const reconnected = ({ catalog }) => expect.poll(() => catalog.refresh().then(() => true)).toBe(true);

/** Simulates a proxy whose INFO names neither the server nor its replication IDs. The reply keeps its length. */
async function* hidingIds(replies) {
  for await (const reply of replies)
    yield Buffer.from(
      reply.toString('latin1').replaceAll(/^(master_replid|run_id)/gm, (name) => name.toUpperCase()),
      'latin1',
    );
}

/** A master and its replica behind one address. The replica lacks all that is written between `cutOff` and `failOver`. */
async function replicated(proxy = 'plain') {
  const [master, replica] = await Promise.all([1, 2].map(() => redisForTest({ 'repl-diskless-sync-delay': 0 })));
  await replica.redis.replicaof('127.0.0.1', master.port);
  let { port } = master;
  const address = createServer((client) =>
    pipeline(client, connect(port, '127.0.0.1'), proxy === 'plain' ? new PassThrough() : hidingIds, client, () => {}),
  );
  await once(address.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void address.close());
  const options = { ...master.options, redisUrl: `redis://127.0.0.1:${address.address().port}` };
  return {
    options,
    master,
    replica,
    open: () => master.open(options),
    cutOff: async () => {
      await master.redis.set('marker', 1);
      await expect.poll(() => replica.redis.get('marker')).toBe('1');
      await replica.redis.replicaof('NO', 'ONE');
      await expect.poll(() => master.redis.info('replication')).toContain('connected_slaves:0');
    },
    failOver: async () => {
      ({ port } = replica);
      await master.kill();
    },
    /** As a managed service does it: the two swap roles, and connections to the former master stay open. */
    switchOver: async () => {
      ({ port } = replica);
      await master.redis.replicaof('127.0.0.1', port);
    },
  };
}

const proxies = ['plain', 'hiding the IDs'];

test.each(proxies)(
  'a hub writes back what a failover lost, but not what someone erases afterwards (%s)',
  async (proxy) => {
    const { open, cutOff, failOver, replica } = await replicated(proxy);
    const hub = await open();
    for (const id of ['kept', 'deleted']) await hub.catalog.transact(put(id));
    await cutOff();
    await hub.catalog.transact(put('added'));
    await hub.catalog.transact((draft) => draft.delete('manifests', 'deleted'));
    await hub.waitUntilDurable();
    await failOver();

    await reconnected(hub);
    const next = await open();
    expect(idsIn(next)).toEqual(['added', 'kept']);
    expect(next.catalog.current.version).toBe(4);
    await replica.redis.flushall();
    await hub.catalog.refresh();
    expect(idsIn(hub)).toEqual([]);
  },
);

test("a hub writes back another's lost changes with their audit entries", async () => {
  const { open, cutOff, failOver } = await replicated();
  const [writer, follower] = [await open(), await open()];
  const change = (id) => writer.catalog.transact((draft) => (put(id)(draft), draft.audit(audited(id))));
  await change('kept');
  await follower.catalog.refresh();
  await cutOff();
  await change('lost');
  await follower.catalog.refresh();
  await failOver();

  await reconnected(follower);
  const next = await open();
  expect(idsIn(next)).toEqual(['kept', 'lost']);
  expect(await auditActions(next)).toEqual(['kept', 'lost']);
});

test('a former master that stays connected does not vouch for a write', async () => {
  const { open, cutOff, switchOver, master, replica } = await replicated();
  const hub = await open();
  await cutOff();
  await switchOver();
  await expect.poll(() => replica.redis.info('replication')).toContain('state=online');
  await expect.poll(() => hub.catalog.transact(put('new')).then(() => hub.waitUntilDurable())).toBeUndefined();

  master.child.kill('SIGSTOP');
  const acknowledged = vi.fn();
  const waiting = hub.waitUntilDurable().then(acknowledged);
  waiting.catch(() => {});
  await expect.poll(() => replica.redis.info('clients'), { timeout: 2500 }).toContain('blocked_clients:1');
  expect(acknowledged).not.toHaveBeenCalled();
  master.child.kill('SIGCONT');
  await waiting;
});

test('a former master is not read from while the address still leads to it', async () => {
  const { open, cutOff, master, replica } = await replicated();
  const hub = await open();
  await cutOff();
  await master.redis.pipeline().replicaof('127.0.0.1', replica.port).client('KILL', 'TYPE', 'normal').exec();
  await expect
    .poll(() => hub.catalog.refresh().catch(({ message }) => message))
    .toContain('it is a replica, not the master');
});

test('a hub does not overwrite what another has committed on the new master', async () => {
  const { options, open, cutOff, failOver, replica } = await replicated();
  const hub = await open();
  await hub.catalog.transact(put('kept'));
  await cutOff();
  for (const id of ['lost', 'lost too']) await hub.catalog.transact(put(id));
  await (await replica.open({ key: options.key })).catalog.transact(put('newer'));
  await failOver();

  await reconnected(hub);
  expect(idsIn(hub)).toEqual(['kept', 'newer']);
});

test.each(proxies)('after a failover, an agent gets no Work until the hub has gone over them (%s)', async (proxy) => {
  const { options, open, cutOff, failOver } = await replicated(proxy);
  const member = { name: 'one', id: 'id', dataKey: generateKey() };
  const hub = await open();
  const side = hub.member(member);
  const dispatch = async (generation) => {
    await hub.catalog.transact(put(`generation ${generation}`));
    const known = await side.dispatched();
    await side.dispatch(known, [['key', { id: 'w', generation, manifest: {} }]], hub.catalog.history);
  };
  await side.configure({ workers: 1, access: {} });
  await dispatch(1);
  const agents = await AgentStore.open(options);
  onTestFinished(() => agents.close());
  const serving = await agents.acquire(member, 'agent');
  await cutOff();
  await dispatch(2);
  await serving.load('key');
  await failOver();

  await expect.poll(() => serving.load('key').catch((error) => error)).toBeInstanceOf(LeaseLost);
  expect(await agents.acquire(member, 'agent')).toBeUndefined();
  await expect.poll(() => dispatch(2).then(() => true)).toBe(true);
  expect((await (await agents.acquire(member, 'agent')).load('key')).work.generation).toBe(2);
});
