import { refOf } from '@flotilla/core';
import { expect, test } from 'vitest';
import { configMap, deployment, hubForFile, members, uniqueName, withMetadata } from './harness/index.ts';
import { errorOf, outputOf } from './harness/programs.ts';
import { prompted } from './harness/prompts.ts';

const [first, second, third] = members;
const hub = await hubForFile({ members });

const conflict = { code: 'Conflict', message: expect.stringContaining('things have changed') };
const changed = { code: 1, stdout: expect.stringContaining('things have changed') };
const isIntact = async (member, object) => {
  const live = await member.get(object);
  return live !== undefined && !live.metadata.deletionTimestamp;
};
const holds = async () => (await hub.client.holds()).holds;

/** The claim's finalizer stays, since these members run no controller to clear it. */
const claim = (namespace, name = 'data') => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name, namespace },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});

async function letGo(object, ...clusters) {
  for (const member of clusters) {
    await expect.poll(() => isIntact(member, object)).toBe(false);
    await member.patch(object, { metadata: { finalizers: null } });
  }
}

test('a hold says what leaves which cluster, data first, and is confirmed only as it was shown', async () => {
  const ns = uniqueName();
  const maps = Array.from({ length: 28 }, (_, index) => configMap(ns, `map-${index}`));
  const everywhere = { app: `${ns}-data`, to: 'all' };
  await hub.deploy([claim(ns)], everywhere);
  await hub.deploy(maps, { app: ns, to: 'name=member1' });
  await hub.client.brakeSettings({ namedDeletes: true });
  await hub.client.delete({ objects: [...maps, claim(ns)].map(refOf) });
  await expect.poll(holds).toHaveLength(1);
  await hub.client.brakeSettings({ namedDeletes: false });

  const [stale] = await holds();
  await hub.deploy([maps[27]], { app: ns, to: 'name=member1' });
  await expect(hub.client.confirmHolds({ ids: [stale.id], shown: stale.digest })).rejects.toMatchObject(conflict);

  const [hold] = await holds();
  expect(hold.removals.slice(0, 4)).toEqual([
    ...members.map(({ name }) => ({ ...refOf(claim(ns)), cluster: name, dataBearing: true })),
    { ...refOf(maps[0]), cluster: 'member1' },
  ]);
  const rows = new RegExp(
    `OBJECT.*\n +PersistentVolumeClaim/${ns}/data +member1, member2, member3 +with all its data\n( +ConfigMap/\\S+ +member1\n){27}`,
  );
  expect(await outputOf(hub.run(['holds', 'list']))).toMatch(rows);
  expect(await outputOf(hub.run(['holds', 'confirm', '--all', '--dry-run']))).toContain(`--shown ${hold.digest}`);

  const answer = await prompted(hub, ['holds', 'confirm', '--all']);
  const another = claim(ns, 'another');
  await hub.deploy([another], { app: `${ns}-another`, to: 'name=member1' });
  await hub.client.apply([], { app: `${ns}-another`, prune: true, allowEmpty: true });
  await expect.poll(holds).toHaveLength(2);
  expect(await answer('y')).toMatchObject(changed);
  expect((await holds())[0]).toEqual(hold);

  expect(await outputOf(hub.run(['holds', 'confirm', '--all']))).toMatch(rows);
  await letGo(claim(ns), ...members);
  await letGo(another, first);
  await expect(hub.client.confirmHolds({ ids: [hold.id], shown: hold.digest })).rejects.toMatchObject(conflict);
  await hub.settled(maps);
  expect(await first.list(`/api/v1/namespaces/${ns}/configmaps`)).toHaveLength(1);
});

test('a retry takes only the Works that were shown, and a script learns which it took', async () => {
  const app = uniqueName();
  const failing = async (name) => {
    const object = configMap(app, name, { 'not a key': '' });
    await hub.client.apply([object], { app, to: 'name=member1' });
    await expect.poll(() => hub.statesOf(object)).toEqual({ member1: 'Failed' });
  };
  await failing('one');
  const { digest: stale, works } = await hub.client.retry({ app, dryRun: true });
  expect(works).toMatchObject([{ name: 'one' }]);
  await failing('two');
  await expect(hub.client.retry({ app, shown: stale })).rejects.toMatchObject(conflict);

  const [, digest] = /--shown (\w+)/.exec(await outputOf(hub.run(['retry', '--app', app, '--dry-run'])));
  expect(await outputOf(hub.run(['retry', '--app', app, '--shown', digest]))).toBe(
    `ConfigMap/${app}/one on member1\nConfigMap/${app}/two on member1\nQueued 2 Works again\n`,
  );
  await hub.client.delete({ app });
});

test('delete --app deletes only what its prompt showed', async () => {
  const app = uniqueName();
  await hub.client.apply([configMap(app, 'shown')], { app });
  const answer = await prompted(hub, ['delete', '--app', app]);
  const spec = { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } };
  await hub.client.apply([claim(app), { ...deployment(app, 'db', spec), kind: 'StatefulSet' }], { app });
  expect(await answer('y')).toMatchObject(changed);

  const refusal = await errorOf(hub.run(['delete', '--app', app]));
  expect(refusal).toContain(`These go with all their data: PersistentVolumeClaim/${app}/data, StatefulSet/${app}/db.`);
  await hub.client.apply([configMap(app, 'shown')], { app });
  await outputOf(hub.run(['delete', '--app', app, '--shown', /--shown (\w+)/.exec(refusal)[1]]));
  expect(await hub.api.get(claim(app))).toBeUndefined();
});

test('a purge has a plan, and takes data-bearing objects only once they are confirmed', async () => {
  const app = uniqueName();
  const kept = withMetadata(claim(app, 'kept'), { annotations: { 'flotilla.dev/protect': 'true' } });
  await hub.deploy([configMap(app, 'settings'), claim(app), kept], { app, to: 'name in (member2,member3)' });
  const purge = ['unjoin', 'member2', '--purge'];

  const plan = await outputOf(hub.run([...purge, '--plan']));
  expect(plan).toMatch(new RegExp(`OBJECT.*\n +PersistentVolumeClaim/${app}/data +member2 +with all its data\n`));
  expect(plan).toContain(`PersistentVolumeClaim/${app}/kept stays, because`);
  expect(await errorOf(hub.run(purge))).toMatch(/data +member2 +with all its data[^]*add --yes/);
  await expect(hub.client.unjoin('member2', { purge: true })).rejects.toMatchObject({
    code: 'Conflict',
    message: expect.stringContaining(`would remove PersistentVolumeClaim/${app}/data,`),
  });
  expect((await (await prompted(hub, purge))('n')).code).toBe(1);

  const stale = await prompted(hub, purge);
  await hub.deploy([configMap(app, 'settings', { key: 'new content' })], { app });
  expect(await stale('y')).toMatchObject(changed);
  expect(await hub.statesOf(claim(app))).toEqual({ member2: 'Applied', member3: 'Applied' });
  expect(await isIntact(second, claim(app))).toBe(true);

  const purges = [(await prompted(hub, purge))('y'), hub.run(['unjoin', 'member3', '--purge', '--yes'])];
  await letGo(claim(app), second, third);
  for (const output of await Promise.all(purges.map(outputOf))) expect(output).toContain('Unjoined member');
  for (const member of [second, third])
    expect([await member.get(claim(app)), await isIntact(member, kept)]).toEqual([undefined, true]);
});

test('an unjoin without a purge does not carry out a removal that the brake holds', async () => {
  const app = uniqueName();
  await hub.deploy([claim(app)], { app, to: 'all' });
  await hub.client.apply([], { app, prune: true, allowEmpty: true });
  await expect.poll(holds).toHaveLength(1);
  expect(await outputOf(hub.run(['unjoin', 'member1']))).toContain('Unjoined member1');
  expect(await isIntact(first, claim(app))).toBe(true);
});
