import { expect, test } from 'vitest';
import { describeDrift } from './describe.ts';

const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' } };

test.each([
  [['data', 'password'], '***'],
  [['data', 'labels'], '***'],
  [['data'], '***'],
  [['metadata', 'annotations', 'copy'], '***'],
  [['metadata', 'labels', 'team'], 'value'],
])("a Secret's drift at %j reads %s", (path, shown) => {
  expect(describeDrift(secret, {}, [{ path, wanted: 'value', actual: 'value' }])).toMatchObject([
    { wanted: shown, actual: shown },
  ]);
});
