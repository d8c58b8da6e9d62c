import { expect, test } from 'vitest';
import { equivalent } from './equivalent.ts';
import { Schema } from './schema.ts';

const properties = {
  quantity: { $ref: '#/components/schemas/api.resource.Quantity' },
  text: { type: 'string' },
  time: { type: 'string', format: 'date-time' },
  selector: { properties: { matchLabels: {}, matchExpressions: {} } },
  list: { type: 'array' },
  set: { type: 'array', 'x-kubernetes-list-type': 'set' },
  struct: { properties: { medium: {} } },
  protocol: { type: 'string', default: 'TCP' },
};
const builtIn = Schema.ofBuiltIn({ Thing: { properties } }, 'Thing');
const among = (...values) => ({ matchExpressions: [{ key: 'a', operator: 'In', values }] });

test.each([
  ['quantity', '1000m', 1, true],
  ['quantity', '1Gi', '1G', false],
  ['text', '1000m', '1', false],
  ['time', '2030-01-01T12:00:00Z', '2030-01-01T13:00:00.000+01:00', true],
  ['time', '2030-01-01T12:00:00.000001Z', '2030-01-01T12:00:00.000002Z', false],
  ['selector', { matchLabels: { a: 'b' } }, among('b'), true],
  ['selector', among('b', 'c'), among('c', 'b'), true],
  ['selector', among('b', 'c'), among('b'), false],
  ['selector', {}, undefined, false],
  ['list', [], undefined, true],
  ['list', ['a', 'b'], ['b', 'a'], false],
  ['set', ['a', 'b'], ['b', 'a'], true],
  ['set', ['a', 'a'], ['a', 'b'], false],
  ['struct', {}, undefined, false],
  ['protocol', 'TCP', undefined, true],
  ['protocol', 'UDP', undefined, false],
])('as a %s, %j and %j: %s', (field, left, right, expected) => {
  expect(equivalent(left, right, builtIn.field(field))).toBe(expected);
  expect(equivalent(right, left, builtIn.field(field))).toBe(expected);
});

test('a custom resource tells an empty list from an absent one', () => {
  expect(equivalent([], undefined, Schema.ofCustom({ properties }).field('list'))).toBe(false);
});
