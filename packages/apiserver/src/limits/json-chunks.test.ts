import { parseJson } from '@flotilla/core';
import { expect, test } from 'vitest';
import { jsonLineChunks } from './json-chunks.ts';

test('a large value is one line, in small chunks, that reads back as it was', () => {
  const value = {
    text: `a${'😀"\n'.repeat(50_000)}`,
    pairs: `a${'😀'.repeat(50_000)}`,
    list: Array.from({ length: 20_000 }, (_, index) => ({ index, big: 2n ** 60n, none: null })),
    absent: undefined,
    empty: [{}, []],
  };
  const chunks = [...jsonLineChunks(value)];
  const line = Buffer.concat(chunks.map((chunk) => Buffer.from(chunk))).toString();

  expect(Math.max(...chunks.map(({ length }) => length))).toBeLessThan(64 * 1024);
  expect(line.indexOf('\n')).toBe(line.length - 1);
  expect(parseJson(line)).toEqual(value);
});

test('a small value is one chunk', () => {
  expect([...jsonLineChunks({ type: 'ADDED' })]).toEqual(['{"type":"ADDED"}\n']);
});
