import { expect, test } from 'vitest';
import { parseLabelChanges, relabeled } from './labels.ts';

const objectWith = (labels) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', labels } });
const after = (labels, words, overwrite = false) =>
  relabeled(objectWith(labels), parseLabelChanges(words.split(' ')), overwrite).metadata.labels;

test.each([
  [undefined, 'a=1 example.com/b=', { a: '1', 'example.com/b': '' }],
  [{ a: '1', 'b-c': '2' }, 'b-c- absent-', { a: '1' }],
  [{ a: '1' }, 'a=1', { a: '1' }],
  [{ a: '1' }, 'a-', undefined],
  [{}, 'constructor=x', { constructor: 'x' }],
])('%j with %s gives %j', (labels, words, expected) => expect(after(labels, words)).toEqual(expected));

test('another value needs --overwrite, even over an empty one', () => {
  expect(() => after({ a: '' }, 'a=2')).toThrow("ConfigMap/a: 'a' already has a value ()");
  expect(after({ a: '1' }, 'a=2', true)).toEqual({ a: '2' });
});

test.each([
  ['=1', 'The key in =1'],
  ['-', 'The key in -'],
  ['a=b=c', 'The value in a=b=c'],
  ['a=b-', 'The value in a=b-'],
  ['a=1 a-', 'changed in two ways'],
])('%s is refused', (words, message) => expect(() => after({}, words)).toThrow(message));
