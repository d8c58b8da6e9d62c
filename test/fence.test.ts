import { keyOf, refOf } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import {
  configMap,
  deployment,
  hubForFile,
  members,
  namespace,
  pathTo,
  proxyForFile,
  uniqueName,
  widget,
  widgetDefinition,
  withMetadata,
  withQueue,
} from './harness/index.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });

const valueOn = async (object) => (await member.get(object))?.data.value;
const version = (ns, value) => configMap(ns, 'settings', { value });

/** Adds a job for an object, and waits until the job has this state. That of a finished job is `unknown`. */
function queueAgain(object, state) {
  return withQueue(hub, member, async (queue) => {
    const job = await queue.add('look', { keys: [keyOf(refOf(object))] }, { removeOnComplete: true });
    await expect.poll(() => job.getState(), { timeout: 30_000 }).toBe(state);
  });
}

async function killAndRestartHub() {
  await hub.process.stop('SIGKILL');
  await hub.restart();
}

describe('what the fence relies on in a real API server', () => {
  const apply = (object, fence) =>
    member.call('PATCH', `${pathTo(object)}?fieldManager=fence&force=true`, withMetadata(object, fence), {
      'content-type': 'application/apply-patch+yaml',
    });

  test('an apply at version 1 creates once among racing writers, and an apply at a stale version never lands', async () => {
    const ns = uniqueName();
    const group = `${ns}.example.com`;
    await member.create(namespace(ns));
    await member.create(widgetDefinition(group));
    await expect.poll(() => member.get(`/apis/${group}/v1/widgets`)).toBeDefined();

    for (const object of [configMap(ns, 'a'), deployment(ns, 'a'), widget(group, ns, 'a')]) {
      const racers = await Promise.all(Array.from({ length: 8 }, () => apply(object, { resourceVersion: '1' })));
      expect(racers.map(({ status }) => status).sort((a, b) => a - b)).toEqual([201, ...Array(7).fill(409)]);

      const { uid, resourceVersion } = (await member.get(object)).metadata;
      await member.patch(object, { metadata: { labels: { changed: 'yes' } } });
      expect((await apply(object, { uid, resourceVersion })).status).toBe(409);
      await member.delete(object);
      expect((await apply(object, { uid, resourceVersion })).status).toBe(409);
    }
  });
});

test('with a rival writer, conflicts are seen and retried, and both writers keep their fields', async () => {
  const ns = uniqueName();
  await hub.deploy([version(ns, '0')], { app: ns, to: 'all' });
  const conflictsSeen = () =>
    member.requestCount(({ verb, resource, code }) => verb === 'APPLY' && resource === 'configmaps' && code === '409');
  const before = await conflictsSeen();

  let rivalWrites = 0;
  const rivalWrite = () => member.patch(version(ns), { data: { rival: String(++rivalWrites) } });
  const rival = { running: true };
  await rivalWrite();
  const rivalry = (async () => {
    while (rival.running) await rivalWrite();
  })();
  for (const value of ['1', '2', '3']) await hub.client.apply([version(ns, value)], { app: ns });
  await expect.poll(conflictsSeen).toBeGreaterThan(before);
  rival.running = false;
  await rivalry;

  await hub.settled([version(ns)]);
  expect((await member.get(version(ns))).data).toEqual({ value: '3', rival: String(rivalWrites) });
  expect(hub.process.stderr).toMatch(new RegExp(`ConfigMap/${ns}/settings.*Met a conflict`));
});

test('a Work that loses a few times in a row is queued again, and says why', async () => {
  const ns = uniqueName();
  await hub.deploy([version(ns, 'old')], { app: ns, to: 'all' });
  let rivalWrites = 0;
  const endRivalry = proxy.intercept('PATCH', `${ns}/configmaps`, async ({ forward }) => {
    await member.patch(version(ns), { data: { rival: String(++rivalWrites) } });
    await forward();
  });

  await hub.client.apply([version(ns, 'new')], { app: ns });
  await expect
    .poll(async () => (await hub.statusOf(version(ns))).targets)
    .toMatchObject([{ cluster: 'member1', state: 'Retrying', message: 'Another writer keeps changing the object' }]);
  endRivalry();
  await hub.settled([version(ns)]);
  expect(await valueOn(version(ns))).toBe('new');
});

test('a removal that is repeated does not delete what the first left', async () => {
  const ns = uniqueName();
  await hub.deploy([version(ns, 'ours')], { app: ns, to: 'all' });
  const { labels, annotations } = (await member.get(version(ns))).metadata;
  const held = proxy.hold('GET', `${ns}/configmaps/settings`);
  await hub.client.delete({ app: ns });
  const look = await held;
  await member.delete(version(ns));
  const restored = await member.create(withMetadata(version(ns, 'restored'), { labels, annotations }));

  // Queues the key again while its job is active.
  await queueAgain(restored, 'active');
  await look.forward();
  await hub.settled([restored]);
  await hub.deploy([configMap(ns, 'later')], { app: ns, to: 'all' });
  expect(await member.get(restored)).toEqual(restored);
});

// Simulated: the proxy holds a write back while its sender is killed, and lets it through much later.
describe('a write that arrives late', () => {
  test.each([
    ['a newer version', 'C'],
    ['a return to the version before it', 'A'],
  ])('does not replace %s', async (_, last) => {
    const ns = uniqueName();
    await hub.deploy([version(ns, 'A')], { app: ns, to: 'all' });
    const held = proxy.hold('PATCH', `${ns}/configmaps`);
    await hub.client.apply([version(ns, 'B')], { app: ns });
    const late = await held;
    await hub.client.apply([version(ns, last)], { app: ns });
    await killAndRestartHub();
    await hub.settled([version(ns)]);

    expect(await late.forward()).toBe(409);
    expect(await valueOn(version(ns))).toBe(last);
  });

  test('is removed again if it creates an object that has been deleted', async () => {
    const ns = uniqueName();
    const held = proxy.hold('PATCH', `${ns}/configmaps`);
    await hub.client.apply([version(ns, 'A')], { app: ns, to: 'all' });
    const late = await held;
    await killAndRestartHub();
    await hub.remove([version(ns)]);
    expect(await hub.workOf(version(ns), 'member1')).toBeUndefined();

    expect(await late.forward()).toBe(201);
    await expect.poll(() => member.get(version(ns))).toBeUndefined();

    // The watch for that create must not harm whatever takes the name next.
    const theirs = await member.create(version(ns, 'theirs'));
    const look = proxy.hold('GET', `${ns}/configmaps/settings`);
    await (await look).forward();
    await (await proxy.hold('GET', `${ns}/configmaps/settings`)).forward();
    expect(await member.get(theirs)).toEqual(theirs);
  });

  test("does not delete the object's successor", async () => {
    const ns = uniqueName();
    await hub.deploy([version(ns, 'first')], { app: ns, to: 'all' });
    const held = proxy.hold('DELETE', `${ns}/configmaps`);
    await hub.client.delete({ app: ns });
    const late = await held;
    late.drop();
    await hub.deploy([version(ns, 'second')], { app: ns, to: 'all' });

    expect(await late.forward()).toBe(409);
    expect(await valueOn(version(ns))).toBe('second');
  });
});

test('jobs for two versions and a delete that come late, twice and out of order leave the object gone (O 1404)', async () => {
  const ns = uniqueName();
  await hub.deploy([version(ns, 'v0')], { app: ns, to: 'all' });
  // Simulated: the sender of each write sees it fail, and the proxy keeps it.
  const late = [];
  for (const value of ['v1', 'v2']) {
    const held = proxy.hold('PATCH', `${ns}/configmaps`);
    await hub.client.apply([version(ns, value)], { app: ns });
    late.push(await held);
    late.at(-1).drop();
    await hub.settled([version(ns)]);
  }
  await hub.remove([version(ns)]);

  for (const write of [late[1], late[0], late[1], late[0]]) expect(await write.forward()).toBeGreaterThanOrEqual(400);
  await queueAgain(version(ns), 'unknown');
  await hub.deploy([configMap(ns, 'later')], { app: ns, to: 'all' });
  await expect.poll(() => member.get(version(ns))).toBeUndefined();
});

test('an object that is pruned at once, many times over and with its agent killed midway, ends gone (O 632)', async () => {
  const ns = uniqueName();
  const kept = configMap(ns, 'y');
  const pruned = [0, 1, 2].map((index) => configMap(ns, `x-${index}`));
  for (let round = 0; round < 30; round++) {
    const held = round === 15 && proxy.hold('PATCH', `${ns}/configmaps/midway`);
    await hub.client.apply([held ? configMap(ns, 'midway') : pruned[round % 3], kept], { app: ns, to: 'all' });
    const inFlight = await held;
    await hub.client.apply([kept], { app: ns, prune: true });
    if (!inFlight) continue;
    await inFlight.forward({ answer: false });
    await killAndRestartHub();
  }
  await hub.settled([...pruned, configMap(ns, 'midway'), kept]);
  const names = async () =>
    (await member.list(`/api/v1/namespaces/${ns}/configmaps`)).map(({ metadata }) => metadata.name);
  await expect.poll(names).toEqual(['y']);
});
