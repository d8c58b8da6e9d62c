import { Schema } from '@flotilla/core';
import { expect, test } from 'vitest';
import { pathsFilledIn } from './blanks.ts';

const injected = { 'cert-manager.io/inject-ca-from': 'shop/ca' };

test.each([
  [true, { field: 'address', wanted: '', manager: 'k3s' }],
  [true, { field: 'address', applied: '', manager: 'k3s' }],
  [false, { field: 'address', wanted: '', manager: 'kubectl-edit' }],
  [false, { field: 'address', wanted: 'ours', manager: 'k3s' }],
  [false, { field: 'args', wanted: [], manager: 'k3s' }],
  [true, { field: 'caBundle', wanted: 'Cg==', manager: 'patch-job' }],
  [true, { field: 'caBundle', applied: 'Cg==', manager: 'patch-job' }],
  [true, { field: 'caBundle', wanted: 'b2xk', manager: 'cert-manager-cainjector', annotations: injected }],
  [false, { field: 'caBundle', wanted: 'b2xk', manager: 'kubectl-edit', annotations: injected }],
  [false, { field: 'caBundle', wanted: 'b2xk', manager: 'cert-manager-cainjector' }],
])('it is %s that %j is left alone', (isLeft, { field, wanted, applied = wanted, manager, annotations }) => {
  const having = (value) => ({ metadata: { annotations }, spec: { [field]: value } });
  const managedFields = [{ manager, fieldsV1: { 'f:spec': { [`f:${field}`]: {} } } }];
  const sides = {
    kind: { group: 'example.com', kind: 'Widget' },
    manifest: having(wanted),
    last: having(applied),
    live: { ...having('theirs'), metadata: { managedFields } },
    schema: Schema.unknown,
  };
  expect(pathsFilledIn([{ path: ['spec', field], wanted, actual: 'theirs' }], sides)).toHaveLength(Number(isLeft));
});
