import { refOf, stringifyJson } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import {
  clustersForTest,
  configMap,
  deployment,
  hubForFile,
  hubForTest,
  members,
  namespace,
  secret,
  uniqueName,
  withMetadata,
} from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';

const [member, other] = members;
const hub = await hubForFile({ members: [member, other] });

const read = (cluster, objects) => Promise.all(objects.map((object) => cluster.get(object)));
const uidsOf = (objects) => objects.map((object) => object?.metadata.uid);
const marksOn = (objects) => JSON.stringify(objects).match(/flotilla[^"]*/g) ?? [];
const kubectlApply = (cluster, items) =>
  outputOf(kubectl(cluster, ['apply', '-f', '-'], { stdin: items.map((item) => stringifyJson(item)).join('\n') }));

function clusterRole(name, verbs) {
  const rules = [{ apiGroups: [''], resources: ['pods'], verbs }];
  return { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name }, rules };
}

function applyPolicy(namespace, kind, spec) {
  return {
    apiVersion: 'flotilla.dev/v1alpha1',
    kind: 'ApplyPolicy',
    metadata: { name: 'rules', namespace },
    spec: { resourceSelectors: [{ apiVersion: kind.apiVersion, kind: kind.kind }], ...spec },
  };
}

function withEnv(object, ...names) {
  const copy = structuredClone(object);
  copy.spec.template.spec.containers[0].env = names.map((name) => ({ name, value: '1' }));
  return copy;
}

describe('import', () => {
  test('takes what people made, restarts nothing, and the application can go to another cluster', async () => {
    const [busy] = await clustersForTest(['busy']);
    const controllers =
      'deployment replicaset statefulset job endpoint endpointslice serviceaccount root-ca-cert-publisher';
    const [own] = await Promise.all([
      hubForTest({ members: [busy, other] }),
      busy.local.startControllers(controllers.split(' ')),
    ]);
    const ns = uniqueName();
    const named = (apiVersion, kind, name, spec) => ({ apiVersion, kind, metadata: { name, namespace: ns }, spec });
    const storage = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const web = deployment(ns, 'web');
    const set = { ...deployment(ns, 'db').spec, volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: storage }] };
    const objects = [
      web,
      named('v1', 'Service', 'web', { type: 'NodePort', selector: { app: 'web' }, ports: [{ port: 80 }] }),
      named('v1', 'Service', 'db', { clusterIP: 'None', selector: { app: 'db' } }),
      named('apps/v1', 'StatefulSet', 'db', set),
      named('batch/v1', 'Job', 'migrate', {
        template: { spec: { ...web.spec.template.spec, restartPolicy: 'Never' } },
      }),
      named('v1', 'PersistentVolumeClaim', 'uploads', storage),
      configMap(ns, 'settings'),
      secret(ns, 'login', { password: 'hunter2' }),
    ];
    await kubectlApply(busy, [namespace(ns), ...objects]);
    const pods = async () => uidsOf(await busy.list(`/api/v1/namespaces/${ns}/pods`));
    await expect.poll(pods).toHaveLength(3);
    const [before, podsBefore] = [await read(busy, objects), await pods()];

    expect(await outputOf(own.run(['import', 'busy', '-n', ns]))).toContain(`application ${ns}, placed on busy`);
    const { templates } = await own.client.status({ app: ns });
    expect(templates.map(({ kind, name }) => `${kind}/${name}`).sort()).toEqual(
      objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`).sort(),
    );
    const after = await read(busy, objects);
    expect(uidsOf(after)).toEqual(uidsOf(before));
    expect(after.map(({ spec, data }) => spec ?? data)).toEqual(before.map(({ spec, data }) => spec ?? data));
    expect(await pods()).toEqual(podsBefore);

    const stored = await read(own.api, objects);
    expect(
      JSON.stringify(stored.map(({ spec, metadata }) => [spec, metadata.labels, metadata.annotations])),
    ).not.toMatch(/"nodePort"|"clusterIP":"\d|clusterIPs|controller-uid|last-applied|kubernetes\.io\/revision/);
    expect(stored[2].spec.clusterIP).toBe('None');

    await own.deploy(stored, { app: ns, to: 'all' });
    expect(uidsOf(await read(other, objects))).toEqual(objects.map(() => expect.any(String)));
    expect((await other.get(objects.at(-1))).data).toEqual({ password: btoa('hunter2') });
    expect(uidsOf(await read(busy, objects))).toEqual(uidsOf(before));
    expect(await pods()).toEqual(podsBefore);
  });

  test('a dry run stores nothing, and what the hub has already is skipped by name', async () => {
    const ns = uniqueName();
    await hub.deploy([configMap(ns, 'ours')], { app: uniqueName(), to: 'all' });
    const theirs = await member.create(configMap(ns, 'theirs'));
    const { stdout, stderr } = await hub.run(['import', 'member1', '-n', ns, '--dry-run']);
    expect(stdout.trim()).toBe(`ConfigMap/${ns}/theirs would be imported`);
    expect(stderr).toContain(`Skipped ConfigMap/${ns}/ours`);
    expect(await hub.api.get(theirs)).toBeUndefined();
  });

  test('an unknown cluster, a missing namespace and an empty one are refused', async () => {
    const ns = uniqueName();
    await expect(hub.client.import('nowhere', { namespace: ns })).rejects.toThrow('no cluster named nowhere');
    await expect(hub.client.import('member1', { namespace: ns })).rejects.toThrow(`no namespace ${ns}`);
    await member.create(namespace(ns));
    await expect(hub.client.import('member1', { namespace: ns })).rejects.toThrow('nothing to import');
  });
});

describe('apply --adopt', () => {
  test('is named by the refusal, with the present manager, and takes over on every target', async () => {
    const ns = uniqueName();
    const theirs = [namespace(ns), clusterRole(ns, ['get']), configMap(ns, 'settings', { key: 'theirs' })];
    for (const cluster of [member, other]) for (const object of theirs) await cluster.create(object);
    const everywhere = async () => [...(await read(member, theirs)), ...(await read(other, theirs))];
    const before = await everywhere();

    const ours = [namespace(ns), clusterRole(ns, ['list']), configMap(ns, 'settings', { key: 'ours' })];
    const refusal = await errorOf(hub.runApply(ours, '--app', ns, '--to', 'all', '--wait'));
    for (const { name } of [member, other])
      expect(refusal).toMatch(new RegExp(`ClusterRole\\S+ on ${name}: Failed: .*tester.*--adopt`));
    expect(await everywhere()).toEqual(before);

    await outputOf(hub.runApply(ours, '--app', ns, '--adopt', '--wait'));
    const after = await everywhere();
    expect(uidsOf(after)).toEqual(uidsOf(before));
    expect(after).toMatchObject(JSON.parse(JSON.stringify([...ours, ...ours])));
  });

  test('is not a standing licence: a later apply without it leaves a namesake on a new target alone', async () => {
    const ns = uniqueName();
    const ours = configMap(ns, 'settings', { key: 'ours' });
    for (const cluster of [member, other])
      for (const object of [namespace(ns), configMap(ns, 'settings', { key: 'theirs' })]) await cluster.create(object);
    await hub.deploy([ours], { app: ns, to: 'name=member1', adopt: true });
    await hub.client.apply([ours], { app: ns, to: 'all' });
    await expect.poll(() => hub.statesOf(ours), { timeout: 5000 }).toEqual({ member1: 'Applied', member2: 'Failed' });
  });

  test.each(['ServerSideApply', 'Update', 'MergePatch', 'ThreeWayMerge'])(
    "%s: a variable that kubectl applied goes when it is dropped, and others' fields stay",
    async (strategy) => {
      const ns = uniqueName();
      const web = deployment(ns, 'web');
      await kubectlApply(member, [namespace(ns), withEnv(web, 'KEPT', 'DROPPED')]);
      const added = { labels: { team: 'a' }, annotations: { note: 'b' } };
      const before = await member.patch(web, { metadata: added, spec: { minReadySeconds: 7 } });
      const rules = applyPolicy(ns, web, { strategy });

      await hub.deploy([withEnv(web, 'KEPT', 'DROPPED'), rules], { app: ns, to: 'name=member1', adopt: true });
      expect((await member.get(web)).spec.template).toEqual(before.spec.template);

      await hub.deploy([withEnv(web, 'KEPT'), rules], { app: ns });
      const after = await member.get(web);
      expect(after.spec.template.spec.containers[0].env).toEqual([{ name: 'KEPT', value: '1' }]);
      expect(after).toMatchObject({ metadata: { ...added, uid: before.metadata.uid }, spec: { minReadySeconds: 7 } });
    },
  );
});

describe('the way out', () => {
  const application = (ns) => [namespace(ns), clusterRole(ns, ['get']), deployment(ns, 'web'), configMap(ns, 'a')];
  const contentOf = (objects) => objects.map(({ metadata, spec, data, rules }) => [metadata.uid, spec, data, rules]);

  test('delete --orphan removes every mark, and leaves the objects to their new owner', async () => {
    const ns = uniqueName();
    const objects = application(ns);
    await hub.deploy(objects, { app: ns, to: 'all' });
    const before = await read(member, objects);

    await outputOf(hub.run(['delete', '--app', ns, '--orphan', '--yes', '--wait']));
    expect(contentOf(await read(member, objects))).toEqual(contentOf(before));
    expect(marksOn([await read(member, objects), await read(other, objects)])).toEqual([]);
    expect(await read(hub.api, objects)).toEqual(objects.map(() => undefined));

    const edited = await member.patch(objects.at(-1), { data: { key: 'edited' } });
    await hub.restart();
    await hub.ready();
    await hub.deploy([configMap(ns, 'later')], { app: ns, to: 'all' });
    expect(await member.get(edited)).toEqual(edited);
  });

  test('a protected object is orphaned like any other, and with it the namespace that the agent made', async () => {
    const ns = uniqueName();
    const object = withMetadata(configMap(ns, 'a'), { annotations: { 'flotilla.dev/protect': 'true' } });
    await hub.deploy([object], { app: ns, to: 'all' });
    await hub.client.delete({ objects: [refOf(object)], orphan: true });
    await hub.settled([object]);
    expect((await member.get(object)).metadata.labels).toBeUndefined();
    expect(marksOn(await member.get(namespace(ns)))).toEqual([]);
  });

  test('unjoin removes every mark, and joining again takes the same objects back', async () => {
    const [ns, implied] = [uniqueName(), uniqueName()];
    const own = await hubForTest({ members: [member] });
    const objects = [...application(ns), configMap(implied, 'b')];
    await own.deploy(objects, { app: ns, to: 'all' });
    const all = [...objects, namespace(implied)];
    const before = await read(member, all);

    expect(await outputOf(own.run(['unjoin', 'member1']))).toContain('Left 5 objects running');
    const after = await read(member, all);
    expect([contentOf(after), marksOn(after)]).toEqual([contentOf(before), []]);

    await own.join(member);
    await own.settled(objects, 15_000);
    expect(contentOf(await read(member, all))).toEqual(contentOf(before));
    await member.patch(objects.at(-1), { data: { key: 'edited' } });
    await expect.poll(async () => (await member.get(objects.at(-1))).data).toEqual({ key: 'value' });
  });
});
