import { managedFieldsOf } from '@flotilla/apiserver';
import { Schema } from '@flotilla/core';
import { Draft, MemoryTables } from '@flotilla/store';
import { expect, test } from 'vitest';
import { KindRegistry } from '../kinds/registry.ts';
import { admit } from './admit.ts';
import { saveObject } from './save.ts';
import { begin } from './transaction.ts';

/** The object after these writes, and the warnings of the last, which is an atomic apply. */
function after(...writes) {
  const draft = new Draft(new MemoryTables());
  const results = writes.map(([manager, fields]) => {
    const transaction = { ...begin(draft, { manager }), atomic: true };
    const body = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'a' }, ...fields };
    const { object } = saveObject(transaction, admit(body, { kinds: new KindRegistry(draft), namespace: 'a' }));
    return { object, warnings: transaction.warnings };
  });
  return results.at(-1);
}

const created = ['ci', { spec: { a: 1, b: 1 } }];
const edited = ['ann', { spec: { a: 2, b: 1 } }];
const changed = (first, second) => [
  ['ann', first],
  ['ci', second],
];

test.each([
  ["an edit of the creator's field", [edited], undefined],
  ['a second edit by the same writer', [edited, ['ann', { spec: { a: 3, b: 1 } }]], undefined],
  ['a write beside an edit', [edited, ['ci', { spec: { a: 2, b: 2 } }]], undefined],
  ['undoing an edit', [edited, created], 'spec.a'],
  ['removing what holds an edit', [edited, ['bob', {}]], 'spec.a'],
  ['changing a field that was taken back', [edited, created, ['ci', { spec: { a: 4, b: 1 } }]], undefined],
  ['a change within a list', changed({ spec: { a: 1, b: [1] } }, { spec: { a: 1, b: [2] } }), 'spec.b'],
  ['a change within an added map', changed({ ...created[1], x: { y: 1 } }, { ...created[1], x: { y: 2 } }), 'x.y'],
  ['dropping a key named constructor', changed({ ...created[1], constructor: 1 }, created[1]), 'constructor'],
])('what an apply warns of after %s', (_, writes, lost) => {
  expect(after(created, ...writes).warnings).toEqual(lost ? [`Widget/a/a: this replaces what ann set: ${lost}`] : []);
});

test("the creator's fields take no room in the store, and are shown in full", () => {
  const { object } = after(created, edited);
  expect(object.ownership.map(({ fields }) => fields)).toEqual([undefined, { 'f:spec': { 'f:a': {} } }]);
  expect(managedFieldsOf(object, Schema.ofCustom({})).find(({ manager }) => manager === 'ci').fieldsV1).toEqual({
    'f:spec': { '.': {}, 'f:b': {} },
  });
});
