import { limits, readManifests } from '@flotilla/core';
import { expect, test } from 'vitest';
import { parseManifests } from './parse.ts';
import { configMap, failureOf } from './trees.fixture.ts';

const { signal } = new AbortController();
const file = (name, text) => ({ name, bytes: Buffer.from(text) });
const padding = file('padding.yaml', `#${' '.repeat(100_000)}`);

test('the parser in its own process gives the values and lines that core gives', async () => {
  const odd = `${configMap('b', '"tab\\t, break\\n, \\u2028, é😀"')}big: 9007199254740993\n__proto__:\n  - 1\n  - x: null\n`;
  const files = [
    file('a\tb.yaml', `${configMap('a', 'é'.repeat(100_000))}---\n${odd}`),
    file('c.json', '{"kind": "C"}'),
  ];
  const paths = [[], ['data', 'key'], ['data', 'absent'], ['__proto__', 1, 'x'], ['__proto__', 5], ['constructor']];
  const shown = ({ value, file: name, lineOf }) => ({ value, name, lines: paths.map(lineOf) });
  const expected = files.flatMap(({ name, bytes }) => readManifests(bytes, name));
  expect((await parseManifests(files, signal)).map(shown)).toEqual(expected.map(shown));
});

test('a mistake has the same reason, file and line in either process', async () => {
  const broken = file('b.yaml', `${configMap('a')}kind: Secret\n`);
  const failure = await failureOf(parseManifests([broken], signal));
  expect(failure).toMatch(/^InvalidContent: b.yaml:7: kind: this key is already on line 2/);
  expect(await failureOf(parseManifests([padding, broken], signal))).toBe(failure);
});

test('the limits count all files together, and nothing past them is parsed', async () => {
  const half = '{}\n'.repeat(limits.applyObjects / 2);
  const files = [file('a', half), file('b', half), file('c', '{}'), file('d', '[broken')];
  expect(await failureOf(parseManifests(files, signal))).toMatch(/^TooLarge: c: .* 20,000 objects and 64 MiB/);
  const large = { name: 'large', bytes: new Uint8Array(limits.applyBytes) };
  expect(await failureOf(parseManifests([files[3], large], signal))).toMatch(/^TooLarge: large: /);
});
