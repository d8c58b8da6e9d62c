import { expect, test } from 'vitest';
import { parseClusterNames, splitChanges } from './select.ts';

test('names go before changes', () => {
  expect(splitChanges(['cluster', 'eu-1', 'a=1', 'b-'])).toEqual({
    names: ['cluster', 'eu-1'],
    changes: ['a=1', 'b-'],
  });
  expect(() => splitChanges(['cluster', 'a=1', 'eu-1'])).toThrow('eu-1 is not a change');
});

test.each([
  ['a b', {}, ['a', 'b']],
  ['clusters a b', {}, ['a', 'b']],
  ['cluster/a cluster.cluster.karmada.io/b', {}, ['a', 'b']],
  ['cluster', {}, ['cluster']],
  ['cluster', { selector: 'env=prod' }, []],
])('%s with %j names the clusters %j', (words, flags, names) =>
  expect(parseClusterNames(words.split(' '), flags)).toEqual(names),
);
