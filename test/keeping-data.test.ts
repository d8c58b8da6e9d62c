import { formatTaint, hubKinds, taintKeys, taintsOf } from '@flotilla/core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { configMap, deployment, hubForFile, members, uniqueName } from './harness/index.ts';
import { widget, widgetDefinition, withMetadata } from './harness/index.ts';
import { errorOf, outputOf } from './harness/programs.ts';
import { prompted } from './harness/prompts.ts';

// No operator runs here: the tests write the owner references that one would.
const [first, second] = members;
const hub = await hubForFile({ members: [first, second] });
const group = `${uniqueName()}.example.com`;
await hub.deploy([widgetDefinition(group)], { app: 'widgets', to: 'all' });

const storage = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
const claim = (ns, name) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name, namespace: ns },
  spec: storage,
});
const statefulSet = (ns, name, whenDeleted = 'Retain') => ({
  ...deployment(ns, name, { persistentVolumeClaimRetentionPolicy: { whenDeleted } }),
  kind: 'StatefulSet',
});

async function createOwned(member, object, owner) {
  const { apiVersion, kind, metadata } = await member.get(owner);
  await member.create(
    withMetadata(object, { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }] }),
  );
}

const run = (line) => hub.run(line.split(' '));
const namesOn = async (member, objects) =>
  (await Promise.all(objects.map((object) => member.get(object)))).flatMap((live) => live?.metadata.name ?? []);
const held = async () =>
  (await hub.client.holds()).holds
    .flatMap(({ removals }) => removals.map(({ name, dataBearing }) => `${name}${dataBearing ? ' with data' : ''}`))
    .sort();
const label = (name, labels) => hub.client.mergePatch(hubKinds.cluster, { name }, { metadata: { labels } });

/** An application on both clusters, by a label of its own name. */
async function deployByLabel(app, objects) {
  await Promise.all([first, second].map(({ name }) => label(name, { [app]: 'prod' })));
  await hub.deploy(objects, { app, to: `${app}=prod` });
}

describe('a prune', () => {
  test('is held for whatever takes a volume along, and can be undone or confirmed', async () => {
    const app = uniqueName();
    const [direct, indirect, retaining] = ['direct', 'indirect', 'retaining'].map((name) => widget(group, app, name));
    const [patched, staying] = [{ ...deployment(app, 'patched'), kind: 'StatefulSet' }, configMap(app, 'staying')];
    const pruned = [direct, indirect, retaining, patched];
    await hub.deploy([...pruned, staying], { app, to: `name=${first.name}` });
    await createOwned(first, claim(app, 'data'), direct);
    await createOwned(first, statefulSet(app, 'deleting', 'Delete'), indirect);
    await createOwned(first, statefulSet(app, 'keeping'), retaining);
    await first.patch(patched, { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } } });
    const before = await first.get(direct);

    const { clusters } = await hub.client.plan([staying], { app, prune: true });
    expect(clusters[0].changes.filter((change) => change.held?.kind === 'Brake')).toHaveLength(3);
    const { code, stderr } = await hub.runApply([staying], '--app', app, '--prune', '--wait');
    expect(code, stderr).toBe(4);
    await expect.poll(held).toEqual(['direct with data', 'indirect with data', 'patched with data']);
    await expect.poll(() => namesOn(first, pruned)).toEqual(['direct', 'indirect', 'patched']);
    expect(await outputOf(run('holds list'))).toContain(`would take along PersistentVolumeClaim/${app}/data`);

    await hub.deploy([direct, staying], { app });
    expect(await held()).toEqual(['indirect with data', 'patched with data']);
    expect(await first.get(direct)).toEqual(before);

    await hub.client.confirmHolds({ all: true });
    await expect.poll(() => namesOn(first, pruned)).toEqual(['direct']);

    const { removals } = await hub.client.planUnjoin(first.name, { purge: true });
    expect(removals.find(({ name }) => name === 'direct').dataBearing).toBe(true);
    await expect(hub.client.unjoin(first.name, { purge: true })).rejects.toThrow(`Widget/${app}/direct`);
    expect((await hub.client.delete({ app, dryRun: true })).dataBearing).toMatchObject([{ name: 'direct' }]);
    await hub.remove([direct]);
    expect(await first.get(direct)).toBeUndefined();
  });
});

describe('a mistyped label', () => {
  test('empties no cluster, and its hold shows what bears data', async () => {
    const app = uniqueName();
    const spec = { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, hostPath: { path: '/data' } };
    const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: app }, spec };
    const database = widget(group, app, 'database');
    const objects = [volume, statefulSet(app, 'queue', 'Delete'), database, configMap(app, 'settings')];
    await deployByLabel(app, objects);
    await createOwned(second, claim(app, 'data'), database);

    await label(second.name, { [app]: 'prdo' });
    await expect.poll(held).toEqual([`${app} with data`, 'database with data', 'queue with data', 'settings'].sort());
    await label(second.name, { [app]: 'prod' });
    await expect.poll(held).toEqual([]);
    expect(await namesOn(second, objects)).toHaveLength(4);

    const { stderr } = await run(`label cluster ${second.name} ${app}=prdo --overwrite --yes`);
    expect(stderr).toContain('holds the data-bearing objects');
    await expect.poll(() => namesOn(second, objects)).toEqual([app, 'queue', 'database']);
    await expect.poll(async () => (await hub.statesOf(database))[second.name]).toBe('Held');
    expect(await held()).toEqual([`${app} with data`, 'database with data', 'queue with data'].sort());
    await label(second.name, { [app]: 'prod' });
    await hub.settled(objects);
  });

  test('is shown by label, which changes nothing without an answer to just that', async () => {
    const app = uniqueName();
    const [settings, added] = [configMap(app, 'settings'), configMap(app, 'added')];
    await deployByLabel(app, [settings]);
    const command = `label cluster ${second.name} ${app}-`;
    const refusal = await errorOf(run(command));
    expect(refusal).toMatch(new RegExp(`the application ${app} off it[^]*ConfigMap/${app}/settings +member2[^]*--yes`));

    const answer = await prompted(hub, command.split(' '));
    await hub.deploy([added], { app });
    expect((await answer('y')).code).toBe(1);
    expect((await hub.client.get(hubKinds.cluster, second)).metadata.labels[app]).toBe('prod');

    expect((await (await prompted(hub, command.split(' ')))('y')).code).toBe(0);
    await expect.poll(() => namesOn(second, [settings, added])).toEqual([]);
    expect(await held()).toEqual([]);
  });
});

test("a Cluster's manifest keeps what commands have set", async () => {
  const { name } = second;
  onTestFinished(() => hub.client.mergePatch(hubKinds.cluster, second, { spec: { taints: null } }).then(() => {}));
  await Promise.all([outputOf(run(`cordon ${name}`)), outputOf(run(`taint ${name} gpu:NoSchedule`))]);
  await label(name, { canary: 'yes' });
  const metadata = { name, labels: { name } };
  await hub.client.apply([
    { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', metadata, spec: { region: 'eu' } },
  ]);
  const cluster = await hub.client.get(hubKinds.cluster, second);
  expect(cluster).toMatchObject({ metadata: { labels: { canary: 'yes' } }, spec: { region: 'eu' } });
  expect(taintsOf(cluster).map(formatTaint).sort()).toEqual([`${taintKeys.cordoned}:NoSchedule`, 'gpu:NoSchedule']);
});
