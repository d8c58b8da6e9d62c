import { expect, onTestFinished, test, vi } from 'vitest';
import { hubKeys } from '../layout.ts';
import { auditActions, audited, redisForTest } from '../redis/redis.fixture.ts';
import { appendAudit, auditRetention } from './audit-log.ts';
import { RecentCommits } from '../catalog/recent-commits.ts';

test('an entry is stored with its transaction or not at all, and is no row of the catalog', async () => {
  const { open, redis } = await redisForTest();
  const hub = await open();
  const fail = (draft) => {
    draft.audit(audited('thrown'));
    throw new Error('refused');
  };
  const keep = (draft) => draft.audit(audited('kept'));
  await Promise.allSettled([keep, fail, keep].map((decide) => hub.catalog.transact(decide)));
  expect(await auditActions(await open())).toEqual(['kept', 'kept']);
  expect(await redis.hlen(hubKeys.rows)).toBe(0);
});

test('the log is bounded, and refusals push no change out', async () => {
  const hub = await (await redisForTest()).open();
  await hub.catalog.transact((draft) => draft.audit(audited('apply')));
  const tries = Array.from({ length: auditRetention.refused + 5 }, (_, at) => `try ${at}`);
  await hub.catalog.transact((draft) => tries.forEach((action) => draft.audit(audited(action, 'refused'))));
  expect([await auditActions(hub), await auditActions(hub, 'refused')]).toEqual([['apply'], tries.slice(5)]);
});

test('pages miss and repeat no record, even where two have one version', async () => {
  const { open, redis } = await redisForTest();
  const records = Array.from({ length: 501 }, (_, at) => ({ entry: audited(`${1000 + at}`), version: at >> 1 }));
  const transaction = redis.multi();
  appendAudit(transaction, [...records, ...records]);
  await transaction.exec();
  expect(await auditActions(await open())).toEqual(records.map(({ entry }) => entry.action));
});

test('a commit cannot be written back once the entry of a later change is forgotten', () => {
  const clock = vi.spyOn(performance, 'now').mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  const commits = new RecentCommits();
  for (const [version, outcome] of ['done', 'done', 'refused', 'refused', 'done'].entries())
    commits.add([`c${version}`], [{ entry: audited('x'.repeat(600_000), outcome), version }]);
  const reachable = () => [0, 1, 2, 3, 4].filter((version) => commits.includes({ commit: `c${version}`, version }));

  commits.confirmedBy({});
  expect(reachable()).toEqual([0, 1, 2, 3, 4]);
  clock.mockReturnValue(3600_000);
  commits.confirmedBy({});
  expect([reachable(), commits.audit.map(({ version }) => version)]).toEqual([
    [1, 2, 3, 4],
    [4, 3],
  ]);
});
