import { expect, test } from 'vitest';
import { resume } from '../operations/suspensions/resume.ts';
import { suspend } from '../operations/suspensions/suspend.ts';
import { Shop, web } from './shop.fixture.ts';

/** Staging is deleted with --orphan, and its cluster has yet to hear of it. */
function orphaning() {
  const shop = new Shop();
  shop.apply('staging', [web('s1')], { to: 'env=staging' });
  shop.settle().write((transaction) => suspend(transaction, { cluster: 'dev' }));
  shop.delete({ app: 'staging', orphan: true });
  return shop;
}
const resumeDev = (shop) => shop.write((transaction) => resume(transaction, { cluster: 'dev' }));

test("another application's apply does not turn a waiting --orphan into a removal", () => {
  const shop = orphaning();
  shop.apply('prod', [web('p1')], { to: 'env=prod' });
  resumeDev(shop.settle());
  expect(shop.work('dev', web()).tombstone).toMatchObject({ keep: 'it was deleted with --orphan', unmark: true });
  expect([shop.settle().given(web()), shop.ready('prod')]).toEqual([{ eu: 'p1', us: 'p1' }, 'Healthy']);
  expect(shop.state.count('deletions')).toBe(0);
});

test('an application that wants the same cluster takes the copy over in place', () => {
  const shop = orphaning();
  const { id } = shop.work('dev', web());
  shop.apply('renamed', [web('s2')], { to: 'env=staging' });
  resumeDev(shop);
  expect([shop.settle().given(web()), shop.work('dev', web()).id]).toEqual([{ dev: 's2' }, id]);
  expect(shop.state.count('deletions')).toBe(0);
});
