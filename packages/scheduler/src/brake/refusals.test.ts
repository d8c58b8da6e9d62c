import { refusalReasons } from '@flotilla/core';
import { expect, test } from 'vitest';
import { key, policy, template, World } from '../world.fixture.ts';

const owner = template('owner');
const on = (cluster) => policy('p', { clusterNames: [cluster] });
const placed = () => new World().store(owner).store(on('a')).report('Healthy', 'a');

/** The agent of cluster a refuses its tombstone. */
function refused(world) {
  const work = world.work('a', owner);
  expect(work.tombstone.unconfirmed).toBe(true);
  const report = {
    generation: work.generation,
    state: 'Waiting',
    reason: refusalReasons.data,
    message: 'It owns a claim',
  };
  world.draft.put('works', { ...work, report });
  return world;
}

const changes = [
  ['a prune', (world) => world.remove(owner, { by: 'prune' }), (world) => world.store(owner)],
  ['a change of policy', (world) => world.store(on('b')).report('Healthy', 'b'), (world) => world.store(on('a'))],
];

test.each(changes)('%s that the member refuses is held, and a confirmation is final', (_, change) => {
  const world = refused(change(placed()));
  expect(world.wait('a', owner)).toMatchObject({ kind: 'Brake', reason: expect.stringContaining('It owns a claim') });
  const held = world.work('a', owner);
  expect(held).toMatchObject({ tombstone: undefined, brake: { verdict: 'held', dataBearing: true } });
  world.draft.put('works', { ...held, brake: { verdict: 'confirmed' } });
  expect(world.work('a', owner).tombstone.unconfirmed).toBeUndefined();
  expect(world.draft.find('deletions', 'template', key(owner))).toEqual([]);
});

test.each(changes)('%s that the member refuses can be undone, with the same Work and content', (_, change, undo) => {
  const world = placed();
  const { id, templateUid, manifestId } = world.work('a', owner);
  refused(change(world)).schedule();
  expect(undo(world).work('a', owner)).toMatchObject({
    id,
    templateUid,
    manifestId,
    brake: undefined,
    tombstone: undefined,
  });
});

test('an unjoin that comes before the refusal leaves the object there', () => {
  const world = placed().remove(owner, { by: 'prune' });
  world.schedule();
  world.draft.put('members', { ...world.draft.get('members', 'a'), leaving: 'orphan' });
  expect(refused(world).work('a', owner).tombstone.keep).toContain('unjoined');
});

test('a delete by name asks the member nothing', () => {
  expect(placed().remove(owner).work('a', owner).tombstone.unconfirmed).toBeUndefined();
});
