import { describe, expect, test } from 'vitest';
import {
  applyPolicyFor,
  configMap,
  deployment,
  edited,
  hubForFile,
  members,
  pathTo,
  proxyForFile,
  Scenario,
  uniqueName,
  withMetadata,
  writingStrategies,
} from './harness/index.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });
const scenario = (rules) => new Scenario(hub, proxy, rules);

const jq = (expression) => ({ jqPathExpressions: [expression] });

describe.concurrent.each(writingStrategies)('%s', (strategy) => {
  test.each([
    ['pointer', { jsonPointers: ['/spec/replicas', '/spec/template/spec/containers/1/image'] }],
    ['jq', jq('.spec.replicas, (.spec.template.spec.containers[] | select(.name == "proxy"))')],
    ['manager', { managedFieldsManagers: ['tuner'] }],
  ])('a field ignored by %s is set on creation, and never reset', async (_, rule) => {
    const s = scenario({ strategy, ignoreDifferences: [rule] });
    const version = (replicas, image) =>
      edited(deployment(s.ns, 'web', { replicas, image }), ({ spec }) =>
        spec.template.spec.containers.push({ name: 'proxy', image }),
      );
    const object = version(2, 'v1');
    const state = async () => {
      const { spec } = await member.get(object);
      return [spec.replicas, ...spec.template.spec.containers.map(({ image }) => image)];
    };
    await s.deploy(object);
    expect(await state()).toEqual([2, 'v1', 'v1']);

    const tuning = { spec: { replicas: 7, template: { spec: { containers: [{ name: 'proxy', image: 'tuned' }] } } } };
    const headers = { 'content-type': 'application/strategic-merge-patch+json' };
    await s.expectQuiet(() => member.must('PATCH', `${pathTo(object)}?fieldManager=tuner`, tuning, headers));
    await s.deploy(version(3, 'v2'));
    expect(await state()).toEqual([7, 'v2', 'tuned']);
  });

  test('an ignored field that nobody touched outlasts a change and its own removal', async () => {
    const s = scenario({ strategy, ignoreDifferences: [{ jsonPointers: ['/data/seed', '/data/gone'] }] });
    const object = configMap(s.ns, 'settings', { seed: '1', gone: '1', key: '1' });
    await s.deploy(object);
    await s.deploy(configMap(s.ns, 'settings', { seed: '2', key: '2' }));
    await s.deploy(configMap(s.ns, 'settings', { seed: '3', key: '3' }));
    expect((await member.get(object)).data).toEqual({ seed: '1', gone: '1', key: '3' });
  });

  test("a rule that reaches an object's identity or marks alters neither", async () => {
    const reach = jq('select(.kind == "ConfigMap") | (.kind, .metadata, .metadata.name, .metadata.labels)');
    const s = scenario({ strategy, ignoreDifferences: [reach] });
    await s.deploy(withMetadata(configMap(s.ns, 'settings'), { labels: { a: '1' } }));
    const next = withMetadata(configMap(s.ns, 'settings', { key: 'next' }), { labels: { a: '2' } });
    await s.deploy(next);
    expect(await member.get(next)).toMatchObject({
      data: next.data,
      metadata: { labels: { a: '1', 'flotilla.dev/hub': hub.name } },
    });
  });
});

test.each([
  [jq('.spec['), /jqPathExpressions\[0\].*not a valid expression/],
  [jq('nonsense(1)'), /not a valid expression.*nonsense/],
  [jq('1 + 1'), /not a valid expression/],
  [jq('.metadata.name'), /must not cover/],
  [jq('..'), /must not cover/],
  [{ jsonPointers: ['spec.replicas'] }, /must be a JSON pointer/],
  [{ jsonPointers: ['/metadata/namespace'] }, /must not cover/],
  [{}, /needs jsonPointers/],
])('%j is refused by apply, POST, PUT and PATCH', async (rule, message) => {
  const ns = uniqueName();
  const good = applyPolicyFor('rules', [configMap(ns, 'settings')], {});
  const spec = { ignoreDifferences: [rule] };
  const bad = { ...good, spec: { ...good.spec, ...spec } };
  await expect(hub.client.apply([bad])).rejects.toThrow(message);
  await expect(hub.api.create(bad)).rejects.toThrow(message);
  const stored = await hub.api.create(good);
  await expect(hub.api.must('PUT', good, bad)).rejects.toThrow(message);
  await expect(hub.api.patch(good, { spec })).rejects.toThrow(message);
  expect(await hub.api.get(good)).toEqual(stored);
});

test('an expression that never ends on one object fails only that Work, and is named', async () => {
  const expression = 'select(.data.loop) | until(false; .)';
  const s = scenario({ ignoreDifferences: [jq(expression)] });
  const [endless, other] = [configMap(s.ns, 'endless'), configMap(s.ns, 'other')];
  await s.deploy(endless, other);

  await s.submit({ ...endless, data: { loop: 'yes' } }, other);
  await expect.poll(() => hub.statesOf(endless)).toEqual({ member1: 'Failed' });
  expect((await s.targetOf(endless)).message).toContain(`${JSON.stringify(expression)} failed: it took longer`);

  await hub.client.apply([{ ...other, data: { key: 'next' } }], { app: s.ns });
  await expect.poll(async () => (await hub.statesOf(other))?.member1).toMatch(/Applied|Failed/);
  expect((await member.get(other)).data).toEqual({ key: 'next' });
});
