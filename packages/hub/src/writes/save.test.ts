import { keyOf, refOf } from '@flotilla/core';
import { Draft, MemoryTables } from '@flotilla/store';
import { expect, test } from 'vitest';
import { deleteObject } from './save.ts';
import { begin } from './transaction.ts';

test.each([
  ['an object of its release', { 'meta.helm.sh/release-name': 'shop' }, true],
  ['a hook, which it makes anew', { 'helm.sh/hook': 'pre-upgrade' }, undefined],
])("Helm's deletion of %s", (_, annotations, byHelm) => {
  const draft = new Draft(new MemoryTables());
  const body = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'migrate', namespace: 'shop', annotations } };
  const object = draft.put('objects', { key: keyOf(refOf(body)), uid: '1', applications: [], body });
  deleteObject(begin(draft, { manager: 'helm' }), object);
  expect(draft.get('deletions', '1').byHelm).toBe(byHelm);
});
