import { keyOf } from '@flotilla/core';
import { expect, test } from 'vitest';
import { eventKeys } from '../layout.ts';
import { redisForTest } from '../redis/redis.fixture.ts';
import { eventLifeMs, nameOfEvent } from './event.ts';

const key = (namespace, name, kind = 'ConfigMap') => keyOf({ group: '', kind, namespace, name });

function record({ eventWriter }, templates, message = 'done') {
  for (const template of templates)
    eventWriter.add({ template, templateUid: template, reason: 'Applied', message, lastAt: Date.now() });
  return eventWriter.flush();
}

async function listed({ events }, query = {}) {
  const all = [];
  for await (const page of events.pages(query)) all.push(...page);
  return all;
}

const templatesIn = async (hub, query) => (await listed(hub, query)).map(({ template }) => template);

test('any hub finds Events by namespace, by object and by name, and resumes a list anywhere', async () => {
  const { open } = await redisForTest();
  const [leader, other] = [await open(), await open()];
  const bulk = Array.from({ length: 250 }, (_, n) => key('shop', `map-${1000 + n}`));
  const [web, service, foreign, role] = [
    key('shop', 'web'),
    key('shop', 'web', 'Service'),
    key('shop-2', 'web'),
    key('', 'A:b'),
  ];
  await record(leader, [web, service, foreign, role, ...bulk]);

  const all = await listed(other);
  expect(all.map(({ template }) => template).toSpliced(251, 2)).toEqual([role, ...bulk, foreign]);
  expect(await listed(other, { namespace: 'shop' })).toEqual(all.slice(1, -1));
  for (const at of [1, 100, 251, 252])
    expect(await listed(other, { from: nameOfEvent(all[at]) })).toEqual(all.slice(at));
  expect(await listed(other, { namespace: 'shop', objectName: 'web' })).toEqual(all.slice(251, 253));
  expect(await listed(other, { objectName: 'web' })).toEqual(all.slice(251));
  expect(await templatesIn(other, { namespace: 'default', objectName: 'A:b' })).toEqual([role]);
  expect(await other.events.of(service)).toMatchObject([{ template: service }]);
  expect(await other.events.get(nameOfEvent(all[0]))).toEqual(all[0]);
  expect(await other.events.get({ ...nameOfEvent(all[251]), namespace: 'shop-2' })).toBeUndefined();
  expect(other.catalog.current.version).toBe(0);
});

test('two hubs that write at once lose no count', async () => {
  const { open } = await redisForTest();
  const hubs = [await open(), await open()];
  for (let round = 0; round < 10; round++) await Promise.all(hubs.map((hub) => record(hub, [key('a', 'b')])));
  expect(await listed(hubs[0])).toMatchObject([{ count: 20 }]);
});

test('a watch resumes from any logged version, sees Events expire, and from no other version', async () => {
  const { open, redis } = await redisForTest();
  const hub = await open();
  const { events, eventWriter } = hub;
  const start = await events.refresh();
  await record(hub, [key('a', 'one'), key('a', 'two')]);
  const { changes, upTo } = await events.changesSince(start);
  expect(changes.map(({ after }) => after)).toEqual(await listed(hub));
  expect(await events.changesSince(changes[0].version)).toEqual({ changes: changes.slice(1), upTo });
  expect(await events.changesSince(upTo)).toEqual({ changes: [], upTo });
  for (const unknown of [start + 1, upTo + 1]) expect(await events.changesSince(unknown)).toBeUndefined();

  await eventWriter.expire(Date.now());
  expect(await events.refresh()).toBe(upTo);
  await eventWriter.expire(Date.now() + eventLifeMs);
  expect((await events.changesSince(upTo)).changes).toEqual(
    changes.map(({ after }) => ({ version: expect.any(Number), before: after })),
  );
  expect(await events.changesSince(start)).toBeUndefined();
  expect(await redis.exists(eventKeys.groups, eventKeys.names, eventKeys.expiries)).toBe(0);
});

test("a backup's Events replace the hub's, and go on being counted", async () => {
  const hub = await (await redisForTest()).open();
  await record(hub, [key('a', 'saved')]);
  const saved = await listed(hub);
  await record(hub, [key('a', 'later')]);
  const version = await hub.events.refresh();
  await hub.eventWriter.replaceAll(saved);
  await record(hub, [key('a', 'saved')]);
  expect(await listed(hub)).toMatchObject([{ id: saved[0].id, count: 2 }]);
  expect(await hub.events.changesSince(version)).toBeUndefined();
});

test('a full Redis loses new Events, and still shows the earlier ones', async () => {
  const { open, redis } = await redisForTest();
  const hub = await open();
  await record(hub, [key('a', 'earlier')]);
  await redis.config('SET', 'maxmemory', '1');
  await expect(record(hub, [key('a', 'lost')])).rejects.toThrow('OOM');
  hub.eventWriter.add({ template: key('a', 'lost too'), lastAt: 0 });
  await hub.events.refresh();
  await redis.config('SET', 'maxmemory', '0');
  await record(hub, [key('a', 'later')]);
  expect(await templatesIn(hub, {})).toEqual([key('a', 'earlier'), key('a', 'later')]);
});
