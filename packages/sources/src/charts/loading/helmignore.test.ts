import { expect, it } from 'vitest';
import { parseHelmignore } from './helmignore.ts';

it.each([
  ['*.bak', 'a/b.bak', false, true],
  ['*.bak', 'a/b.bak2', false, false],
  ['# *.bak\r\n\r\n  ci/ \r\n', 'a/ci', true, true],
  ['ci/', 'ci', false, false],
  ['/a.txt', 'a.txt', false, true],
  ['/a.txt', 'b/a.txt', false, false],
  ['a/*.txt', 'a/b.txt', false, true],
  ['a/*.txt', 'a/b/c.txt', false, false],
  ['te?t[0-9][^a]', 'test1b', false, true],
  ['a\\*', 'ab', false, false],
  ['!*.yaml', 'a.txt', false, true],
  ['!*.yaml', 'a.yaml', false, false],
  ['', 'templates/.swap', false, true],
  [`${'*a'.repeat(30)}b`, 'a'.repeat(200), false, false],
])('%j and %s', (rules, path, isFolder, expected) => {
  expect(parseHelmignore(rules, '.helmignore')(path, isFolder)).toBe(expected);
});

it.each(['a\n**/b', 'a\n[b'])('refuses %j, as Helm does', (rules) => {
  expect(() => parseHelmignore(rules, '.helmignore')).toThrow(/^\.helmignore:2: /);
});
