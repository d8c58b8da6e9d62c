import { expect, test } from 'vitest';
import { contextFor } from '../context.ts';
import { placing, template } from '../world.fixture.ts';
import { Rolling, selectors, settings, staging, web } from './rolling.fixture.ts';
import { rolloutStatus } from './status.ts';

const stages = ['c', 'a', 'b'].map((name, index) => ({
  name,
  targetCluster: { clusterNames: [name] },
  approval: index > 0 ? 'Manual' : undefined,
}));
const statusOf = (world, options?) =>
  rolloutStatus(contextFor(world.draft, world.now), staging(options), world.rollout, true);
const conflict = expect.objectContaining({ code: 'Conflict' });

test('an approval covers the revision and the stage that were shown, and no other', () => {
  const world = Rolling.at({ stages }).store(web('v2')).well('c').store(web('v3')).well('c');
  expect(() => world.order('approve', { revision: 2, stage: 'a' })).toThrow(conflict);
  expect(() => world.order('approve', { revision: 2, allStages: true })).toThrow(conflict);
  expect(world.order('approve', { revision: 3, stage: 'a' }).well('a').images()).toBe('v3 v1 v3');
  expect(() => world.order('approve', { revision: 3, stage: 'a' })).toThrow(conflict);
  world.store(web('v4'), { atomic: false });
  expect(() => world.order('approve', { revision: 3, allStages: true })).toThrow(conflict);
  expect(world.images()).toBe('v3 v1 v3');
});

test('so do an undo and a resume', () => {
  const world = Rolling.at().store(web('v2')).well('c').well('a', 'b').store(web('v3')).well('c').well('a', 'b');
  expect(() => world.order('undo', { revision: 2 })).toThrow(conflict);
  expect(statusOf(world).undoesTo).toBe(2);
  world.order('undo', { revision: 3 });
  for (const again of [{}, { toRevision: 2 }, { state: 'Complete' }])
    expect(() => world.order('undo', { revision: 3, ...again })).toThrow(conflict);
  for (const shown of [{ revision: 2 }, { state: 'Failed' }, { paused: true }])
    expect(() => world.order('resume', shown)).toThrow(conflict);
  expect(world.images()).toBe('v2 v2 v2');
});

test('a first revision has nothing to undo', () => {
  expect(statusOf(Rolling.at()).undoesTo).toBeUndefined();
});

test('an undo keeps the cause of a failure, and a pause shows until it is lifted', () => {
  const options = { onFailure: 'Pause' };
  const world = Rolling.at(options).store(web('bad')).report('Degraded', 'c').order('pause').order('undo');
  expect(statusOf(world, options)).toMatchObject({
    phase: 'RolledBack',
    paused: true,
    message: expect.stringMatching(/It is simulated; then it was undone by hand. It is also paused/),
  });
  expect([world.order('resume').images(), world.rollout.paused]).toEqual(['v1 v1 v1', undefined]);
  expect(world.order('resume').images()).toBe('v1 v1 bad');
});

test('a hold and its confirmation end with the revision that is undone', () => {
  const many = Array.from({ length: 30 }, (_, index) => template(`item-${index}`));
  const world = many
    .reduce((one, body) => one.store(body), Rolling.at())
    .well('c')
    .well('a', 'b');
  const verdicts = () =>
    new Set(
      world
        .pass(0)
        .draft.all('works')
        .flatMap(({ brake }) => brake?.verdict ?? []),
    );
  for (const body of many) world.remove(body, { by: 'prune' });
  expect(verdicts()).toEqual(new Set(['held']));
  for (const work of world.draft.find('works', 'cluster', 'a'))
    if (work.brake) world.draft.put('works', { ...work, brake: { verdict: 'confirmed' } });

  world.order('undo');
  expect(verdicts()).toEqual(new Set());
  world.order('resume');
  expect([verdicts(), world.objectsOn('c').length]).toEqual([new Set(['held']), 32]);
});

test('the history has the fields of every object, failed content that is tried again, and no Secret value', () => {
  const options = { resourceSelectors: [...selectors, { apiVersion: 'v1', kind: 'Secret' }] };
  const secret = (value) => ({ ...template('key'), kind: 'Secret', stringData: { value } });
  const world = Rolling.at(options, placing({}, options));
  world.store(secret('hunter1')).well('c').well('a', 'b');
  world.store(web('bad')).report('Degraded', 'c').store(settings('v2')).store(secret('hunter2'));
  const { history } = statusOf(world, options);
  expect(history.at(-1)).toMatchObject({
    base: 2,
    changed: { count: 3 },
    changes: [
      { name: 'settings', clusters: ['a', 'b', 'c'], diff: [{ field: 'data.value', before: 'v1', after: 'v2' }] },
      { name: 'key', diff: [{ before: '***', after: '***' }] },
      { name: 'web', diff: [{ before: 'v1', after: 'bad' }] },
    ],
  });
  expect(history.map(({ changes }) => changes.map(({ action }) => action).join())).toEqual([
    '',
    'create',
    'change',
    'change,change,change',
  ]);
  expect(JSON.stringify(history)).not.toMatch(/hunter|aHVudGVy/);
});

test('an approval shows a change of the rules by which an object is applied', () => {
  const options = { prod: { approval: 'Manual' } };
  const spec = { resourceSelectors: selectors.slice(0, 1), onImmutableChange: 'Recreate' };
  const world = Rolling.at(options)
    .store({ ...staging(), kind: 'ApplyPolicy', spec })
    .pass(3)
    .well('c');
  expect(statusOf(world, options).awaiting.changes).toMatchObject([
    { name: 'web', diff: [{ field: 'applyPolicy.onImmutableChange', after: 'Recreate' }] },
  ]);
});
