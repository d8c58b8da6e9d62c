import { expect, test } from 'vitest';
import { schemaLearnedFrom } from './learned-schema.ts';
import { merge } from './merge.ts';

const item = (...fields) => ({ '.': {}, ...Object.fromEntries(fields.map((field) => [`f:${field}`, {}])) });
const entry = (manager, spec) => ({ manager, operation: 'Apply', fieldsV1: { 'f:spec': spec } });

function merged(managedFields, earlier, desired, spec) {
  const live = { metadata: { managedFields }, spec };
  const input = { earlier: [{ spec: earlier }], desired: { spec: desired }, live, inferKeys: true, accepted: [] };
  return merge({ ...input, schema: schemaLearnedFrom(live) }).object.spec;
}

test("without a schema, others' items stay in the lists that managedFields shows to have keys, or to be sets", () => {
  const managedFields = [
    entry('flotilla', {
      'f:zones': { 'k:{"id":1,"tier":"gold"}': item('id', 'size') },
      'f:tags': { 'v:"old"': {} },
      'f:args': {},
    }),
    entry('other', { 'f:zones': { 'k:{"id":1,"tier":"tin"}': item('id', 'tier') }, 'f:tags': { 'v:"theirs"': {} } }),
  ];
  const theirs = { id: 1, tier: 'tin' };
  const live = { zones: [{ id: 1, tier: 'gold', size: 1 }, theirs], tags: ['old', 'theirs'], args: ['edited'] };
  const [earlier, desired] = [
    { zones: [{ id: 1, size: 1 }], tags: ['old'], args: ['a'] },
    { zones: [{ id: 1, size: 2 }], tags: ['new'], args: ['a'] },
  ];
  expect(merged(managedFields, earlier, desired, live)).toEqual({
    zones: [{ id: 1, tier: 'gold', size: 2 }, theirs],
    tags: ['theirs', 'new'],
    args: ['a'],
  });
});

test('a port is found though its protocol is left to the default, and its writer owns that too', () => {
  const managedFields = [
    entry('flotilla', { 'f:ports': { 'k:{"port":80,"protocol":"TCP"}': item('port', 'protocol') } }),
  ];
  const [ours, live] = [{ ports: [{ port: 80 }] }, { ports: [{ port: 80, protocol: 'TCP' }] }];
  expect(merged(managedFields, ours, ours, live)).toEqual(live);
});
