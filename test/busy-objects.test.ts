import { setTimeout } from 'node:timers/promises';
import { refOf } from '@flotilla/core';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  applyPolicyFor,
  configMap,
  deployment,
  edited,
  hubForFile,
  members,
  pathTo,
  proxyForFile,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
  writingStrategies,
} from './harness/index.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });
const group = `${uniqueName()}.example.com`;
await hub.deploy([widgetDefinition(group)], { app: 'widgets', to: 'all' });

/** The member writes `&`, `<` and `>` as escapes, and a patch's test must do so too. */
const web = (ns, version) =>
  edited(deployment(ns, 'web'), ({ spec }) => (spec.template.spec.containers[0].args = ['a && b > "é"', version]));
const versionOfWeb = (live) => live?.spec.template.spec.containers[0].args[1];

let beats = 0;
const stirWeb = (object) => member.patch(`${pathTo(object)}/status`, { status: { collisionCount: ++beats } });
const isByMark = ({ url, body }) => url.includes('labelSelector') || String(body).startsWith('[');
const isMarking = ({ body }) => String(body).startsWith('[') && !/"path":"\/(spec|data)"/.test(String(body));
const writesIn = (ns) => proxy.requests.filter(({ method, url }) => method !== 'GET' && url.includes(`/${ns}/`));

/**
 * Simulated: another write lands just ahead of each of the hub's, as on a distant member. Gives a function that holds
 * back the next update or delete that is fenced by mark.
 */
function keepBusy(object, stir = stirWeb) {
  const holders = [];
  for (const method of ['PATCH', 'PUT', 'DELETE']) {
    const end = proxy.intercept(method, pathTo(object, { collection: true }), async (exchange) => {
      await stir(object).catch(() => {});
      if (holders.length > 0 && isByMark(exchange) && !isMarking(exchange)) holders.shift()(exchange);
      else await exchange.forward();
    });
    onTestFinished(end);
  }
  return () => new Promise((resolve) => holders.push(resolve));
}

async function busyWeb(rules = {}) {
  const ns = uniqueName();
  const submit = (object) => hub.client.apply([object, applyPolicyFor(ns, [object], rules)], { app: ns, to: 'all' });
  const object = web(ns, 'A');
  await submit(object);
  await hub.settled([object]);
  return { ns, object, submit, hold: keepBusy(object) };
}

test('on a member 100 ms away (simulated), an object whose status is written 12 times a second is updated and deleted in a few writes', async () => {
  const ns = uniqueName();
  const object = web(ns, 'A');
  await hub.deploy([object], { app: ns, to: 'all' });
  for (const method of ['GET', 'PATCH', 'DELETE'])
    onTestFinished(proxy.intercept(method, `/${ns}/`, ({ forward }) => setTimeout(100).then(() => forward())));
  const controller = setInterval(() => void stirWeb(object).catch(() => {}), 1000 / 12);
  onTestFinished(() => clearInterval(controller));

  const created = writesIn(ns).length;
  await hub.deploy([web(ns, 'B')], { app: ns });
  expect(versionOfWeb(await member.get(object))).toBe('B');
  const updated = writesIn(ns).length;
  expect(updated - created).toBeLessThanOrEqual(4);

  await hub.remove([object]);
  expect(await member.get(object)).toBeUndefined();
  expect(writesIn(ns).length - updated).toBeLessThanOrEqual(4);
});

test.for(writingStrategies)('%s adds, changes and drops fields of a busy object', async (strategy) => {
  const { ns, object, submit } = await busyWeb({ strategy });
  await submit(edited(withMetadata(web(ns, 'B'), { labels: { 'a/b': 'c' } }), ({ spec }) => (spec.paused = true)));
  await hub.settled([object]);
  expect(await member.get(object)).toMatchObject({ metadata: { labels: { 'a/b': 'c' } }, spec: { paused: true } });

  await submit(web(ns, 'C'));
  await hub.settled([object]);
  const live = await member.get(object);
  expect([versionOfWeb(live), live.spec.paused, live.metadata.labels['a/b']]).toEqual(['C', undefined, undefined]);
  expect(live.status.collisionCount).toBe(beats);
  // The create, two refusals for each update, the first mark, and the updates.
  expect(writesIn(ns)).toHaveLength(8);
});

test.for([
  [
    'a Service, which has no generation',
    (ns, value) => ({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { namespace: ns, name: 'web' },
      spec: { selector: { value }, ports: [{ port: 80 }] },
    }),
    (object) => {
      const condition = { type: 'Beat', status: 'True', reason: `B${++beats}`, message: '' };
      const conditions = [{ ...condition, lastTransitionTime: '2024-01-01T00:00:00Z' }];
      return member.patch(`${pathTo(object)}/status`, { status: { conditions } });
    },
  ],
  [
    'a ConfigMap, whose status is an annotation',
    (ns, value) => configMap(ns, 'settings', { value }),
    (object) => member.patch(object, { metadata: { annotations: { beat: String(++beats) } } }),
  ],
  [
    'a custom resource, whose status moves its generation',
    (ns, value) => widget(group, ns, 'one', { value, big: 2n ** 60n, ratio: 0.1, list: [{}, 'x'] }),
    (object) => member.patch(object, { status: { beat: ++beats } }),
  ],
])('%s, is updated and deleted while busy', async ([, make, stir]) => {
  const ns = uniqueName();
  const other = withMetadata(make(ns, 'A'), { name: 'other' });
  await hub.deploy([make(ns, 'A'), other], { app: ns, to: 'all' });
  keepBusy(make(ns, 'A'), stir);

  await hub.deploy([make(ns, 'B')], { app: ns });
  expect(await member.get(make(ns))).toMatchObject(make(ns, 'B'));
  await hub.remove([make(ns)]);
  expect(await member.get(make(ns))).toBeUndefined();
  expect(await member.get(other)).toMatchObject(other);
});

test('a busy object is planned, refused when invalid, and recreated', async () => {
  const { ns, object, submit } = await busyWeb({ onImmutableChange: 'Recreate' });
  const { uid, labels } = (await member.get(object)).metadata;
  const plans = [await hub.client.plan([web(ns, 'B')]), await hub.client.planDelete({ objects: [refOf(object)] })];
  expect(plans.map((plan) => JSON.stringify(plan).match(/"result":"[^"]*"/g))).toEqual(
    Array(2).fill(['"result":"passed"']),
  );
  const live = await member.get(object);
  expect([versionOfWeb(live), live.metadata.labels]).toEqual(['A', labels]);

  await submit(edited(object, ({ spec }) => (spec.minReadySeconds = -1)));
  await expect
    .poll(async () => (await hub.statusOf(object)).targets)
    .toMatchObject([{ state: 'Failed', message: expect.stringContaining('minReadySeconds') }]);

  await submit(edited(object, ({ spec }) => (spec.selector.matchLabels = spec.template.metadata.labels = { a: 'b' })));
  await hub.settled([object]);
  expect((await member.get(object)).metadata.uid).not.toBe(uid);
});

test('a hand edit between the read of a busy object and the write is kept', async () => {
  const { ns, object, submit, hold } = await busyWeb();
  const held = hold();
  await submit(web(ns, 'B'));
  const write = await held;
  const containers = [{ name: 'sidecar', image: 'sidecar:1' }, ...object.spec.template.spec.containers];
  await member.patch(object, { spec: { template: { spec: { containers } } } });

  expect(await write.forward()).toBe(422);
  await hub.settled([object]);
  expect((await member.get(object)).spec.template.spec.containers).toMatchObject([
    { name: 'sidecar' },
    { args: [expect.anything(), 'B'] },
  ]);
});

// Simulated: the sender sees its write fail, and the proxy lets it through later.
describe('a write to a busy object that arrives late', () => {
  test.for([
    ['a newer version', (ns) => web(ns, 'C')],
    ['a return to the version before it', (ns) => web(ns, 'A')],
    ['a change of metadata alone', (ns) => withMetadata(web(ns, 'A'), { labels: { only: 'this' } })],
  ])('does not replace %s', async ([, next]) => {
    const { ns, object, submit, hold } = await busyWeb();
    const held = hold();
    await submit(web(ns, 'B'));
    const late = await held;
    await submit(next(ns));
    await expect.poll(async () => (await hub.workOf(object, proxy.name)).metadata.generation).toBe(3);
    late.drop();
    await hub.settled([object]);

    expect(await late.forward()).toBe(422);
    expect(versionOfWeb(await member.get(object))).toBe(versionOfWeb(next(ns)));
  });

  test.for([
    ['a newer Work has written', ({ submit, object }) => submit(object)],
    [
      'has since been protected',
      ({ object }) => member.patch(object, { metadata: { annotations: { 'flotilla.dev/protect': 'true' } } }),
    ],
  ])('does not delete an object that %s', async ([, keep]) => {
    const scene = await busyWeb();
    const { object, hold } = scene;
    const held = hold();
    await hub.client.delete({ objects: [refOf(object)] });
    const late = await held;
    await keep(scene);
    await expect.poll(async () => (await hub.statusOf(object)).placement).not.toBe('Scheduling');
    late.drop();
    await hub.settled([object]);
    const { uid } = (await member.get(object)).metadata;

    await late.forward();
    expect((await member.get(object))?.metadata.uid).toBe(uid);
  });
});

test('an account (simulated) that may not delete collections is told so, and deletes once the object is quiet', async () => {
  const ns = uniqueName();
  const object = web(ns, 'A');
  await hub.deploy([object], { app: ns, to: 'all' });
  const noRight = 'User "narrow" cannot deletecollection resource "deployments"';
  const end = proxy.intercept('DELETE', `/${ns}/`, (exchange) =>
    isByMark(exchange) ? exchange.refuse(403, noRight) : stirWeb(object).then(() => exchange.forward()),
  );

  await hub.client.delete({ app: ns });
  await expect
    .poll(async () => (await hub.statusOf(object)).targets[0].message)
    .toContain('cannot deletecollection resource');
  end();
  await expect.poll(() => member.get(object)).toBeUndefined();
});

// Last, since it takes the file's cluster away.
test('a busy object that is to stay is unmarked when its cluster leaves', async () => {
  const { object } = await busyWeb();
  await hub.client.unjoin(proxy.name, {});
  const { labels, managedFields } = (await member.get(object)).metadata;
  expect(labels).toBeUndefined();
  expect(managedFields.map(({ manager }) => manager)).not.toContain('flotilla');
});
