import { expect, test } from 'vitest';
import {
  configMap,
  hubForFile,
  hubForTest,
  members,
  namespace,
  policy,
  uniqueName,
  withMetadata,
} from './harness/index.ts';

const [member] = members;
const hub = await hubForFile({ members: [member] });

async function foreignConfigMap() {
  const ns = uniqueName();
  await member.create(namespace(ns));
  return {
    ns,
    theirs: await member.create(configMap(ns, 'settings', { key: 'theirs' })),
    ours: configMap(ns, 'settings', { key: 'ours' }),
  };
}

test("an object that is not this hub's is left alone, reported, and not deleted with the template", async () => {
  const { ns, theirs, ours } = await foreignConfigMap();

  const { code, stderr } = await hub.runApply([ours], '--app', ns, '--to', 'all', '--wait');
  expect(code).toBe(1);
  expect(stderr).toMatch(
    new RegExp(`ConfigMap/${ns}/settings on member1: Failed: .*not this hub's.*tester.*conflictResolution: Overwrite`),
  );
  expect(await member.get(ours)).toEqual(theirs);

  await hub.remove([ours]);
  expect(await member.get(ours)).toEqual(theirs);
});

test("a retry only reads an object that is not this hub's, and takes its name once that is free", async () => {
  const { ns, theirs, ours } = await foreignConfigMap();
  await hub.client.apply([ours], { app: ns, to: 'all' });
  await expect.poll(() => hub.statesOf(ours)).toEqual({ member1: 'Failed' });

  const reads = () => member.requestCount(({ verb, resource }) => verb === 'GET' && resource === 'configmaps');
  const before = { reads: await reads(), writes: await member.writeCount('configmaps') };
  await hub.client.retry({ app: ns });
  await expect.poll(reads).toBeGreaterThan(before.reads);
  expect(await member.writeCount('configmaps')).toBe(before.writes);

  await member.delete(theirs);
  await hub.client.retry({ app: ns });
  await hub.settled([ours]);
  expect((await member.get(ours)).data).toEqual({ key: 'ours' });
});

test('conflictResolution: Overwrite takes the object over at once, and keeps its UID', async () => {
  const { ns, theirs, ours } = await foreignConfigMap();
  await hub.client.apply([ours, policy(ns, 'p', [ours])]);
  await expect.poll(() => hub.statesOf(ours)).toEqual({ member1: 'Failed' });

  await hub.client.apply([policy(ns, 'p', [ours], { conflictResolution: 'Overwrite' })]);
  await hub.settled([ours], 5000);
  expect(await member.get(ours)).toMatchObject({ metadata: { uid: theirs.metadata.uid }, data: { key: 'ours' } });
});

test("another hub's object is left alone, and that hub is named", async () => {
  const ns = uniqueName();
  const other = await hubForTest({ members: [member] });
  await other.deploy([configMap(ns, 'settings', { key: 'theirs' })], { app: ns, to: 'all' });

  const ours = configMap(ns, 'settings', { key: 'ours' });
  const { stderr } = await hub.runApply([ours], '--app', ns, '--to', 'all', '--wait');
  expect(stderr).toContain(`belongs to the hub ${other.name}`);
  await hub.remove([ours]);
  expect((await member.get(ours)).data).toEqual({ key: 'theirs' });
});

test("a copy of one of the hub's objects, marks and all, is not the hub's", async () => {
  const ns = uniqueName();
  await hub.deploy([configMap(ns, 'original')], { app: ns, to: 'all' });
  const { labels, annotations } = (await member.get(configMap(ns, 'original'))).metadata;
  const copy = await member.create(withMetadata(configMap(ns, 'copy', { key: 'theirs' }), { labels, annotations }));

  await hub.client.apply([configMap(ns, 'copy')], { app: ns });
  await expect.poll(() => hub.statesOf(copy)).toEqual({ member1: 'Failed' });
  expect(await member.get(copy)).toEqual(copy);
});

test.each([
  ['without the marks', () => ({})],
  ['with the marks', ({ labels, annotations }) => ({ labels, annotations })],
])('an object that someone replaced, %s, is not deleted with the template', async (_, marksOf) => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  const { spec, metadata: named } = policy(ns, 'no-repair', [object]);
  const noRepair = {
    apiVersion: 'flotilla.dev/v1alpha1',
    kind: 'ApplyPolicy',
    metadata: named,
    spec: { ...spec, drift: 'Report' },
  };
  await hub.deploy([object, noRepair], { app: ns, to: 'all' });
  const { metadata } = await member.get(object);
  await member.delete(object);
  const replacement = await member.create(withMetadata(object, marksOf(metadata)));

  await hub.remove([object]);
  expect(await member.get(object)).toEqual(replacement);
  expect(await hub.statesOf(object)).toEqual({ member1: 'Left' });
});

test("an update takes back the hub's own fields, and leaves what others added", async () => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings', { kept: '1', dropped: '1' });
  await hub.deploy([object], { app: ns, to: 'all' });
  await member.patch(object, { data: { kept: 'edited', theirs: '1' } });

  await hub.deploy([configMap(ns, 'settings', { kept: '2' })], { app: ns });
  expect((await member.get(object)).data).toEqual({ kept: '2', theirs: '1' });
});

test('applying again, once the object in the way has gone, succeeds without waiting for the next retry', async () => {
  const { ns, ours } = await foreignConfigMap();
  await hub.client.apply([ours], { app: ns, to: 'all' });
  await expect.poll(() => hub.statesOf(ours)).toEqual({ member1: 'Failed' });
  await member.delete(ours);
  expect(await hub.runApply([ours], '--app', ns, '--wait')).toMatchObject({ code: 0 });
});
