import equal from 'fast-deep-equal';
import { expect, test } from 'vitest';
import { mergePatch } from './edit.ts';
import { sameJson } from './equal.ts';
import { parseJson, stringifyJson } from './text.ts';

test.each(['toString', 'valueOf', 'constructor', '__proto__'])('%s is a key like any other', (key) => {
  const withValue = (value) => parseJson(`{"${key}": {"a": ${value}}}`);
  expect(sameJson(withValue(1), withValue(1))).toBe(true);
  expect(sameJson(withValue(1), withValue(2))).toBe(false);
  expect(sameJson(withValue(1), {})).toBe(false);
  expect(stringifyJson(mergePatch({}, withValue(1)))).toBe(`{"${key}":{"a":1}}`);
});

test('manifests need sameJson: fast-deep-equal throws on some valid keys, and misjudges another', () => {
  const configMap = () => ({ kind: 'ConfigMap', data: { valueOf: 'x' } });
  expect(() => equal(configMap(), configMap())).toThrow(TypeError);
  expect(sameJson(configMap(), configMap())).toBe(true);

  const custom = () => ({ kind: 'Factory', spec: { constructor: { args: [] } } });
  expect(equal(custom(), custom())).toBe(false);
  expect(sameJson(custom(), custom())).toBe(true);
});

test('key order and undefined keys do not count; list order and the last digit of a 64-bit integer do', () => {
  expect(sameJson({ a: 1, b: [2n ** 60n], c: undefined }, { b: [2n ** 60n], a: 1 })).toBe(true);
  expect(sameJson([1, 2], [2, 1])).toBe(false);
  expect(sameJson({ a: 2n ** 60n }, { a: 2n ** 60n + 1n })).toBe(false);
});

test('a merge patch merges maps, replaces lists and removes by null', () => {
  expect(mergePatch({ a: { b: 1, c: 2 }, list: [1, 2] }, { a: { b: null, d: { e: null } }, list: [3] })).toEqual({
    a: { c: 2, d: {} },
    list: [3],
  });
});
