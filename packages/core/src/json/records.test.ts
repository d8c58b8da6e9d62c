import { expect, test } from 'vitest';
import { sameRecord } from './records.ts';
import { parseJson, stringifyJson } from './text.ts';

const readBack = (record) => parseJson(stringifyJson(record));
const report = (status) => ({ generation: 3, outcome: 'Applied', observed: { status } });

/** In both orders, since fast-deep-equal looks for methods only on its first argument. */
function compare(left, right) {
  expect(sameRecord(right, left)).toBe(sameRecord(left, right));
  return sameRecord(left, right);
}

test('a record equals its copy read back from Redis, which lacks the keys set to undefined', () => {
  const binding = { policy: undefined, placements: [{ targets: [{ cluster: 'a', replicas: undefined }] }] };
  expect(compare(binding, readBack(binding))).toBe(true);
  expect(compare({ ...binding, policy: null }, readBack(binding))).toBe(false);
  expect(compare({ ...binding, placements: [] }, readBack(binding))).toBe(false);
  expect(compare(binding, undefined)).toBe(false);
});

test.each(['toString', 'valueOf', 'constructor', '__proto__'])("a user's map may have the key %s", (key) => {
  const status = (value) => parseJson(`{"${key}": {"a": ${value}}, "b": 1}`);
  expect(compare(report(status(1)), report(status(1)))).toBe(true);
  expect(compare(report(status(1)), report(parseJson(`{"b": 1, "${key}": {"a": 1}}`)))).toBe(true);
  expect(compare(report(status(1)), report(Object.assign(status(1), { c: undefined })))).toBe(true);
  expect(compare(report(status(1)), report(status(2)))).toBe(false);
  for (const other of [{ b: 1 }, [], null, undefined, stringifyJson(status(1))])
    expect(compare(report(status(1)), report(other))).toBe(false);
  expect(compare(report(status('9007199254740992')), report(status('9007199254740993')))).toBe(false);

  const shared = status(1);
  expect(compare(report(shared), report(shared))).toBe(true);
});

test('a map with no prototype equals a plain one', () => {
  const labels = () => Object.assign(Object.create(null), { env: 'prod' });
  expect(compare({ labels: labels() }, { labels: labels() })).toBe(true);
  expect(compare({ labels: labels() }, { labels: { env: 'prod' } })).toBe(true);
});

test('key order does not count; list order and the last digit of a 64-bit integer do', () => {
  expect(compare({ a: 1, b: 2 }, { b: 2, a: 1 })).toBe(true);
  expect(compare({ to: ['a', 'b'] }, { to: ['b', 'a'] })).toBe(false);
  expect(compare(report({ bytes: 2n ** 60n }), readBack(report({ bytes: 2n ** 60n })))).toBe(true);
  expect(compare(report({ bytes: 2n ** 60n }), report({ bytes: 2n ** 60n + 1n }))).toBe(false);
});
