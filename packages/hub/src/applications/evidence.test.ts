import { refOf } from '@flotilla/core';
import { expect, test } from 'vitest';
import { fleetStatus } from '../status/fleet-status.ts';
import { Shop, web } from './shop.fixture.ts';

test('a wait is superseded when its variant is deleted, though the other keeps the object', () => {
  const shop = Shop.running();
  const { version: since } = shop.apply('staging', [web('bad')]);
  const supersededFor = (copiesOf) => fleetStatus(shop.state, { objects: [refOf(web())], since, copiesOf }).superseded;
  shop.delete({ app: 'staging' });
  shop.settle();
  expect(supersededFor('staging')).toEqual([{ ...refOf(web()), how: 'deleted' }]);
  expect(supersededFor('prod')).toEqual([]);
});

test.each([
  ['env=typo', 'NoCluster'],
  [undefined, 'Unclaimed'],
])('a shared template is not placed for one application because the other has placed it: --to %s', (to, placement) => {
  const shop = new Shop();
  shop.apply('prod', [web('v1')], { to: 'env=prod' });
  shop.apply('staging', [web('v1')], { to });
  expect(shop.settle().status(web(), { copiesOf: 'staging' })).toMatchObject({ placement, targets: [] });
  expect(shop.status(web(), { copiesOf: 'prod' }).placement).toBe('Scheduled');
});
