import { expect, test } from 'vitest';
import { readWarnings } from './warnings.ts';

test('headers are unquoted, split where a proxy joined them, and told once', () => {
  const headers = ['299 - "a \\"b\\", c", 299 - "d"', '299 - "d"', '110 cache "Response is stale"', 'nonsense'];
  expect(readWarnings(headers, [])).toEqual(['a "b", c', 'd']);
});

test('their number and length are bounded, after the values of a Secret are masked', () => {
  const login = (key) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a' }, data: { key: btoa(key) } });
  const padding = '.'.repeat(990);
  const headers = Array.from({ length: 12 }, (_, at) => `299 - "${at} old-password ${padding}new-password${padding}"`);
  const warnings = readWarnings(headers, [login('old-password'), login('new-password')]);
  expect(warnings).toHaveLength(11);
  expect(warnings[0]).toBe(`0 *** ${padding}***....`);
  expect(warnings.at(-1)).toBe('and 2 more warnings');
});
