import { expect, test } from 'vitest';
import { merge } from './merge.ts';
import { Schema } from './schema.ts';

const schema = Schema.ofCustom({
  properties: { env: { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] } },
});
const having = (text) => ({ env: text.split(' ').map(([name, value]) => ({ name, value })) });

test.each([
  ['a repeat is added', 'A1', 'A1 T1', 'A1 A2', 'A1 T1 A2'],
  ['a repeat is changed', 'A1 A2', 'A1 A2 T1', 'A1 A3', 'A1 A3 T1'],
  ['a repeat is dropped', 'A1 A2', 'A1 A2 T1', 'A2', 'A2 T1'],
  ['both are dropped', 'A1 A2 B1', 'A1 A2 B1 T1', 'B1', 'B1 T1'],
  ["another's repeat would outweigh ours", 'A1', 'A1 T1 A9', 'A1', 'A1 T1'],
  ["another's own repeat stays", 'A1', 'A1 T1 T2', 'A2', 'A2 T1 T2'],
])('a list whose items share a key: %s', (_, earlier, live, desired, result) => {
  const input = { earlier: [having(earlier)], desired: having(desired), schema, inferKeys: false, accepted: [] };
  const { object } = merge({ ...input, live: having(live) });
  expect(object).toEqual(having(result));
  expect(merge({ ...input, live: object }).differences).toEqual([]);
});
