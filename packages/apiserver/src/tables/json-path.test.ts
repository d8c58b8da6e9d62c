import { expect, test } from 'vitest';
import { valuesAt } from './json-path.ts';

const object = {
  metadata: { labels: { 'app.kubernetes.io/name': 'web' } },
  spec: { hosts: ['a', 'b'], 'max-size': 0 },
  status: {
    conditions: [
      { type: 'Synced', status: 'False', count: 2 },
      { type: 'Ready', status: 'True' },
    ],
  },
};

test.each([
  ['.spec.max-size', [0]],
  ['.spec.hosts', [['a', 'b']]],
  ['.spec.hosts[*]', ['a', 'b']],
  ['.spec.hosts[1]', ['b']],
  ['.spec.hosts[-1:]', ['b']],
  ['.spec.hosts[2]', []],
  [String.raw`.metadata.labels.app\.kubernetes\.io/name`, ['web']],
  [String.raw`.metadata.labels['app\.kubernetes\.io/name']`, ['web']],
  ['.metadata.labels.*', ['web']],
  ['.status.conditions[?(@.type=="Ready")].status', ['True']],
  [".status.conditions[?(@.type == 'Ready')].status", ['True']],
  ['.status.conditions[?(@.type!="Ready")].type', ['Synced']],
  ['.status.conditions[?(@.count==2)].type', ['Synced']],
  ['.status.conditions[?(@.count)].type', ['Synced']],
  ['.spec.constructor', []],
  ['.spec.hosts[', []],
  ['spec', []],
])('%s', (path, values) => expect(valuesAt(object, path)).toEqual(values));
