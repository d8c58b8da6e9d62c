import { expect, onTestFinished, test } from 'vitest';
import { AgentStore } from '../agent-store.ts';
import { generateKey } from '../codec.ts';
import { hubKeys } from '../layout.ts';
import { succeeding } from '../messages/report.ts';
import { redisForTest } from '../redis/redis.fixture.ts';
import { imageOf } from './image.ts';
import { withOwnReport, withReport } from './reported-work.ts';

const member = { name: 'eu', id: 'id', dataKey: generateKey() };
const work = { id: 'w', cluster: 'eu', template: 'web', generation: 1, options: {}, changedAt: 5 };
const applied = (status) => ({ state: 'Applied', observed: { uid: 'u', health: { status, reason: 'as reported' } } });
const workOn = ({ catalog }) => catalog.current.get('works', 'eu/web');

/** A leader with one Work, and that Work's agent. */
async function fleet() {
  const { redis, options, open } = await redisForTest();
  const leader = await open();
  await leader.catalog.transact((draft) => [draft.put('members', member), draft.put('works', work)]);
  const side = leader.member(member);
  await side.configure({ workers: 1, access: {} });
  await side.dispatch(await side.dispatched(), [['web', { ...work, manifest: {} }]]);
  const agents = await AgentStore.open(options);
  onTestFinished(() => agents.close());
  const agent = await agents.acquire(member, 'agent');

  let at = 0;
  const send = async (outcome) => {
    const report = { reason: '', message: '', workId: 'w', generation: 1, at: ++at, conflicts: 0, ...outcome };
    const last = (await agent.load('web')).report;
    await agent.saveResult('web', { record: {}, report: succeeding(last, report, work) });
  };
  const collect = async () => {
    const batch = await side.reports.uncollected();
    await leader.catalog.transact((draft) => draft.observe(withReport(workOn(leader), batch.reports.get('web'), 0)));
    await batch.markCollected(leader.catalog.current.version);
  };
  const write = (change) => leader.catalog.transact((draft) => draft.put('works', change(workOn(leader))));
  return { redis, open, leader, send, collect, write };
}

test('a report writes no row, and reaches a hub that follows and one that starts', async () => {
  const { redis, open, leader, send, collect } = await fleet();
  const follower = await open();
  const changes = [];
  follower.catalog.subscribe({ changed: (some) => changes.push(...some) });
  const rows = await redis.hgetall(hubKeys.rows);
  await send(applied('Healthy'));
  await collect();
  await follower.catalog.refresh();

  expect(await redis.hgetall(hubKeys.rows)).toEqual(rows);
  expect(changes).toMatchObject([{ table: 'works', version: leader.catalog.current.version }]);
  for (const hub of [leader, follower, await open()])
    expect(workOn(hub)).toMatchObject({ report: applied('Healthy'), everHealthy: true, memberUid: 'u' });
});

test.each([
  ['a small commit', ''],
  ['a commit too large to log whole', 'x'.repeat(40_000)],
])('a row that is written again in %s holds no report, and the other hubs keep theirs', async (_, padding) => {
  const { redis, open, send, collect, write } = await fleet();
  const [current, behind] = [await open(), await open()];
  await send(applied('Healthy'));
  await collect();
  await current.catalog.refresh();
  await write((last) => ({ ...last, generation: 2, padding }));

  expect(Object.values(await redis.hgetall(hubKeys.rows)).join()).not.toContain('as reported');
  for (const hub of [current, behind, await open()]) {
    await hub.catalog.refresh();
    expect(workOn(hub)).toMatchObject({ generation: 2, report: { generation: 1, ...applied('Healthy') } });
  }
});

test('what earlier reports showed outlives them, although no hub read them', async () => {
  const { open, send } = await fleet();
  for (const outcome of [applied('Progressing'), applied('Healthy'), applied('Degraded')]) await send(outcome);
  expect(workOn(await open()).report).toMatchObject({ at: 1, ...applied('Degraded') });
  await send({ state: 'Retrying' });
  const loaded = workOn(await open());
  expect(loaded).toMatchObject({ report: { state: 'Retrying' }, everApplied: true, everHealthy: true, memberUid: 'u' });
  expect(loaded.changedAt).toBeUndefined();
});

test("a report that the row keeps is not replaced by the agent's wording of it", async () => {
  const { open, send, collect, write } = await fleet();
  const follower = await open();
  await send({ state: 'Failed' });
  await collect();
  await write((last) => withOwnReport({ ...last, report: { ...last.report, state: 'Waiting' } }));
  await follower.catalog.refresh();
  expect([follower, await open()].map((hub) => workOn(hub).report.state)).toEqual(['Waiting', 'Waiting']);
});

test.each([{ workId: 'earlier' }, { generation: 2 }])('a report with %o is not loaded', async (fields) => {
  const { open, send } = await fleet();
  await send({ ...applied('Healthy'), ...fields });
  expect(workOn(await open())).toEqual({ ...work, version: 2 });
});

test('an image has the reports, since it is restored without the keys of clusters', async () => {
  const { leader, send, collect } = await fleet();
  await send(applied('Healthy'));
  await collect();
  const { row } = [...imageOf(leader.catalog.current)].find(({ table }) => table === 'works');
  expect([row.report.state, row.reportVersion]).toEqual(['Applied', undefined]);
});
