import { Draft, MemoryTables } from '@flotilla/store';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startScheduler } from './scheduler.ts';
import { markUnobserved } from './unobserved.ts';
import { key, policy, template, World } from './world.fixture.ts';

/** The scheduler's loop on a simulated catalog, at rest, with a policy for every ConfigMap. */
async function leader() {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const [world, current, commits] = [new World(), new MemoryTables(), []];
  let subscriber;
  const transact = async (decide) => {
    const draft = new Draft(current);
    const result = decide(draft);
    subscriber.beforeCommit(draft);
    const changes = draft.changes();
    for (const change of changes) current.set(change.table, change.key, change.after);
    current.version = draft.version;
    if (changes.length === 0) return result;
    commits.push([...new Set(changes.map(({ table }) => table))].sort());
    subscriber.changed(changes);
    return result;
  };
  const subscribe = (one) => ((subscriber = one), () => {});
  const log = { error: expect.unreachable, warn: expect.unreachable };
  const scheduler = startScheduler({ current, transact, subscribe }, log);
  onTestFinished(() => scheduler.stop());

  /** The tables that each commit writes, from this write until all is at rest again. */
  const commitsFor = async (write) => {
    commits.length = 0;
    await transact((draft) => {
      write(Object.assign(world, { draft }));
      markUnobserved(draft);
    });
    await vi.advanceTimersByTimeAsync(2000);
    return commits;
  };
  await commitsFor(() => world.join('a').store(policy('all')));
  return { current, commitsFor };
}

test('a small edit is stored and scheduled in one commit', async () => {
  const { current, commitsFor } = await leader();
  const commits = await commitsFor((world) => world.store(template()));
  expect(commits).toEqual([['bindings', 'manifests', 'objects', 'works']]);
  expect(current.find('works', 'template', key(template()))).toMatchObject([{ cluster: 'a' }]);
});

test('a larger change is acknowledged before it is scheduled', async () => {
  const { commitsFor } = await leader();
  const commits = await commitsFor((world) => [...'abcd'].forEach((name) => world.store(template(name))));
  expect(commits).toEqual([
    ['objects', 'unobserved'],
    ['bindings', 'manifests', 'unobserved', 'works'],
  ]);
});

test('the deletion of an override is not decided at once, since its template may be deleted next', async () => {
  const { commitsFor } = await leader();
  const overrideRules = [{ overriders: { labelsOverrider: [{ operator: 'add', value: { tier: 'one' } }] } }];
  const override = { ...policy('tier', {}, { overrideRules }), kind: 'OverridePolicy' };
  await commitsFor((world) => world.store(template()).store(override));
  const commits = await commitsFor((world) => world.forget(override));
  expect(commits.map((tables) => tables.includes('works'))).toEqual([false, true]);
});
