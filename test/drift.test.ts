import { memberLabels, sleep } from '@flotilla/core';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  clustersForTest,
  configMap,
  deployment,
  hubForFile,
  hubForTest,
  members,
  namespace,
  pathTo,
  proxyForFile,
  secret,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
} from './harness/index.ts';
import { outputOf } from './harness/programs.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });

const soon = { timeout: 10_000 };
const valueOf = async (object) => (await member.get(object))?.data.key;
const targetOf = async (object) => (await hub.statusOf(object)).targets[0];
const edit = (object, patch, manager) => member.patch(`${pathTo(object)}?fieldManager=${manager}`, patch);

function reportOnly(namespace, objects) {
  return {
    apiVersion: 'flotilla.dev/v1alpha1',
    kind: 'ApplyPolicy',
    metadata: { name: 'report', namespace },
    spec: { resourceSelectors: objects.map(({ apiVersion, kind }) => ({ apiVersion, kind })), drift: 'Report' },
  };
}

async function deployedConfigMap() {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  await hub.deploy([object], { app: ns, to: 'all' });
  return object;
}

/** Records each request that the agent sends to a URL with this in it. */
function spyOn(path, methods = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE']) {
  const seen = [];
  for (const method of methods)
    onTestFinished(proxy.intercept(method, path, (exchange) => (seen.push(method), exchange.forward())));
  return seen;
}

describe('Repair', () => {
  test('undoes an edit with one write, and leaves what was added', async () => {
    const object = await deployedConfigMap();
    const requests = spyOn(pathTo(object));
    await member.patch(object, { data: { key: 'edited', theirs: '1' } });
    await expect.poll(async () => (await member.get(object)).data, soon).toEqual({ key: 'value', theirs: '1' });
    expect(requests).toEqual(['PATCH']);
  });

  test('undoes a delete', async () => {
    const object = await deployedConfigMap();
    await member.delete(object);
    await expect.poll(() => valueOf(object), soon).toBe('value');
  });

  test("puts the hub's label back on the same object, and goes on watching it", async () => {
    const object = await deployedConfigMap();
    const { uid } = (await member.patch(object, { metadata: { labels: { [memberLabels.hub]: null } } })).metadata;
    await expect
      .poll(async () => (await member.get(object)).metadata, soon)
      .toMatchObject({ uid, labels: { [memberLabels.hub]: hub.name } });
    await member.patch(object, { data: { key: 'edited' } });
    await expect.poll(() => valueOf(object), soon).toBe('value');
  });

  test('backs off from a controller that keeps changing a field back, names it, and still delivers a change', async () => {
    const object = await deployedConfigMap();
    const writes = spyOn(pathTo(object), ['PATCH']);
    const fight = async () => {
      if ((await valueOf(object)) !== 'theirs') await edit(object, { data: { key: 'theirs' } }, 'rival');
      return (await targetOf(object)).message;
    };
    await expect.poll(fight, soon).toMatch(/^rival keeps changing .*data\.key back/);
    await sleep(1000);
    expect([writes.length, await valueOf(object)]).toEqual([4, 'theirs']);
    // The rival fights on, since a pause may end before the command has started.
    const shown = () => fight().then(() => outputOf(hub.run(['status', '--drift', '-n', object.metadata.namespace])));
    await expect.poll(shown).toContain('rival keeps');

    await hub.deploy([{ ...object, data: { key: 'new' } }], { app: object.metadata.namespace });
    expect(await valueOf(object)).toBe('new');
    expect(await targetOf(object)).toEqual({ cluster: 'member1', state: 'Applied', health: expect.anything() });
  });

  test('a change of status alone (simulated) causes no request', async () => {
    const ns = uniqueName();
    const object = deployment(ns, 'web');
    await hub.deploy([object], { app: ns, to: 'all' });
    const requests = spyOn(`/namespaces/${ns}`);
    const { generation } = (await member.get(object)).metadata;
    const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    await member.patch(`${pathTo(object)}/status`, { status: { observedGeneration: generation, ...counts } });
    await expect.poll(async () => (await targetOf(object)).health.status, soon).toBe('Healthy');
    expect(requests).toEqual([]);
  });

  test('a namespace that someone deletes comes back with its contents', async () => {
    const [cluster] = await clustersForTest(['busy']);
    const [own] = await Promise.all([
      hubForTest({ members: [cluster] }),
      cluster.local.startControllers(['namespace']),
    ]);
    const contents = ['declared', 'implied'].flatMap((ns) => [configMap(ns, 'settings'), deployment(ns, 'web')]);
    await own.deploy([namespace('declared'), ...contents], { app: 'shop', to: 'all' });
    const all = [namespace('declared'), namespace('implied'), ...contents];
    const uids = () => Promise.all(all.map(async (object) => (await cluster.get(object))?.metadata.uid));
    const before = await uids();

    await Promise.all(['declared', 'implied'].map((name) => cluster.delete(namespace(name))));
    await expect.poll(async () => (await uids()).filter((uid) => !uid || before.includes(uid))).toEqual([]);
    await own.settled(contents, 5000);
  });
});

describe('Report', () => {
  test("changes nothing, and shows the field, both values and who, without a Secret's values", async () => {
    const ns = uniqueName();
    const objects = [deployment(ns, 'web'), secret(ns, 'login', { password: 'first-secret' }), configMap(ns, 'gone')];
    const [web, login, gone] = objects;
    await hub.deploy([...objects, reportOnly(ns, objects)], { app: ns, to: 'all' });
    const writes = spyOn(`/namespaces/${ns}/`, ['POST', 'PUT', 'PATCH', 'DELETE']);

    await edit(web, { spec: { template: { spec: { containers: [{ name: 'app', image: 'nginx:hotfix' }] } } } }, 'ana');
    await edit(login, { stringData: { password: 'second-secret' } }, 'ben');
    await member.delete(gone);
    for (const object of objects) await expect.poll(async () => (await targetOf(object)).drift, soon).toHaveLength(1);

    const text = await outputOf(hub.run(['status', '--drift', '-n', ns]));
    expect(text).toMatch(/Deployment\S+web +member1 +\S+containers\S+image +"nginx:1.27" +"nginx:hotfix" +ana/);
    expect(text).toMatch(/Secret\S+login +member1 +\S*data\.password +"\*\*\*" +"\*\*\*" +ben/);
    expect(text).toMatch(/ConfigMap\S+gone +member1 +\(the whole object\) +present +deleted/);
    const shown = JSON.stringify([await hub.statusOf(login), await hub.workOf(login, 'member1'), hub.process.stderr]);
    for (const value of ['first-secret', 'second-secret'].flatMap((plain) => [plain, btoa(plain)]))
      expect(shown).not.toContain(value);
    expect(writes).toEqual([]);
  });

  test('drift ends when the edit is undone, or when the template changes', async () => {
    const ns = uniqueName();
    const object = configMap(ns, 'settings');
    await hub.deploy([object, reportOnly(ns, [object])], { app: ns, to: 'all' });
    const actual = async () => (await targetOf(object)).drift?.[0].actual;
    for (const [key, reported] of [
      ['edited', 'edited'],
      ['value', undefined],
      ['again', 'again'],
    ]) {
      await member.patch(object, { data: { key } });
      await expect.poll(actual, soon).toBe(reported);
    }
    await hub.deploy([configMap(ns, 'settings', { key: 'new' })], { app: ns });
    expect([await valueOf(object), await actual()]).toEqual(['new', undefined]);
  });
});

describe('watches', () => {
  const watch = '/api/v1/configmaps?watch=true';

  test('a reset (simulated) loses no edit', async () => {
    const object = await deployedConfigMap();
    const next = proxy.hold('GET', watch);
    proxy.dropConnections();
    const held = await next;
    await member.patch(object, { data: { key: 'edited' } });
    void held.forward();
    await expect.poll(() => valueOf(object), soon).toBe('value');
  });

  test('an expired version (simulated) loses neither an edit nor a delete', async () => {
    const [edited, deleted] = [await deployedConfigMap(), await deployedConfigMap()];
    const next = proxy.hold('GET', watch);
    proxy.dropConnections();
    const held = await next;
    await member.patch(edited, { data: { key: 'edited' } });
    await member.delete(deleted);
    held.refuse(410, 'too old resource version');
    await expect.poll(() => Promise.all([edited, deleted].map(valueOf)), soon).toEqual(['value', 'value']);
  });

  test('while listing and watching are forbidden (simulated) drift is still repaired, and then the watch resumes', async () => {
    const object = await deployedConfigMap();
    let refusals = 0;
    const allow = proxy.intercept('GET', '/api/v1/configmaps?', ({ refuse }) => (refusals++, refuse(403, 'forbidden')));
    onTestFinished(allow);
    proxy.dropConnections();
    await expect.poll(() => refusals, soon).toBeGreaterThan(2);
    await member.patch(object, { data: { key: 'edited' } });
    await expect.poll(() => valueOf(object), soon).toBe('value');
    expect(refusals).toBeLessThan(12);

    const watches = spyOn(watch, ['GET']);
    allow();
    await expect.poll(() => watches, soon).not.toEqual([]);
    await member.delete(object);
    await expect.poll(() => valueOf(object), soon).toBe('value');
  });

  test('a watch ends when the last Work of its kind goes', async () => {
    const ns = uniqueName();
    const group = `${ns}.example.com`;
    const [first, last] = ['first', 'last'].map((name) => widget(group, ns, name));
    let open = 0;
    const count = (exchange) => (open++, exchange.forward().finally(() => open--));
    onTestFinished(proxy.intercept('GET', `${group}/v1/widgets?watch=true`, count));
    await hub.deploy([widgetDefinition(group), first, last], { app: ns, to: 'all' });
    await hub.remove([first]);
    await expect.poll(() => open, soon).toBe(1);
    await hub.remove([last]);
    await expect.poll(() => open, soon).toBe(0);
  });

  test('an object on the second page of a list is still followed', async () => {
    const object = await deployedConfigMap();
    const ns = object.metadata.namespace;
    // The hub's label is enough to fill its list, and costs far less than a Work.
    const labels = { [memberLabels.hub]: hub.name };
    for (let batch = 0; batch < 25; batch++) {
      const fillers = Array.from({ length: 20 }, (_, n) => withMetadata(configMap(ns, `a${batch}-${n}`), { labels }));
      await Promise.all(fillers.map((filler) => member.create(filler)));
    }
    const next = proxy.hold('GET', watch);
    proxy.dropConnections();
    const held = await next;
    const [pages, watches] = [spyOn('/api/v1/configmaps?labelSelector', ['GET']), spyOn(watch, ['GET'])];
    const requests = spyOn(`/namespaces/${ns}/`);
    held.refuse(410, 'too old resource version');
    await expect.poll(() => watches, soon).not.toEqual([]);

    await member.patch(object, { data: { key: 'edited' } });
    await expect.poll(() => valueOf(object), soon).toBe('value');
    expect([pages.length, requests.filter((method) => method !== 'GET')]).toEqual([2, ['PATCH']]);
  });
});
