import { describe, expect, it } from 'vitest';
import { Fault } from '../fault.ts';
import { nestsDeeperThan, parseJson, stringifyJson } from './text.ts';

const big = '9223372036854775807';

describe('parseJson', () => {
  it.each([
    ['9007199254740991', 9007199254740991],
    ['9007199254740992', 9007199254740992n],
    ['-9223372036854775808', -9223372036854775808n],
    ['1e18', 1000000000000000000n],
    ['1e300', 1e300],
    [`[0.12345678901234568,1234567890123456,${big}]`, [0.12345678901234568, 1234567890123456, BigInt(big)]],
    [`{"${big}":"\\" ${big}\\\\","n":${big}}`, { [big]: `" ${big}\\`, n: BigInt(big) }],
  ])('reads %s', (text, value) => {
    expect(parseJson(text)).toEqual(value);
  });

  it.each(['{"password": hunter2}', '{"password": "hunter2",}', '"hunter2', ''])('refuses %j unquoted', (text) => {
    expect(() => parseJson(text)).toThrow(Fault);
    expect(() => parseJson(text)).toThrow(/^the text is not valid JSON( at character \d+)?; check its quotes/);
  });

  it('refuses a number that would be written back as null', () => {
    expect(() => parseJson('[1e999]')).toThrow('too large');
    expect(() => parseJson('9'.repeat(3_000_000))).toThrow('too large');
  });
});

describe('stringifyJson', () => {
  it.each([0, 2])('writes a value with a bigint as the engine writes one without, at indent %i', (indent) => {
    const shared = { none: undefined };
    const rest = { gone: undefined, list: [undefined, [], shared, shared, 'é\n'], at: new Date(0) };
    expect(stringifyJson({ ...rest, n: 7n }, indent)).toBe(JSON.stringify({ ...rest, n: 7 }, null, indent));
  });

  it('refuses a cycle', () => {
    const list: unknown[] = [];
    list.push(list);
    expect(() => stringifyJson(list)).toThrow('contains itself');
  });
});

describe.each(['1', big])('a round trip beside the number %s', (number) => {
  it.each(['__proto__', 'constructor', 'toJSON', 'toString', 'isLosslessNumber'])('keeps the key %s', (key) => {
    const text = `{"${key}":{"${key}":${number}}}`;
    expect(stringifyJson(parseJson(text))).toBe(text);
  });

  it.each([
    ['a long string of escapes', `["${'\\"'.repeat(1_500_000)}",${number}]`],
    ['a long string of digits', `["${'1'.repeat(3_000_000)}",${number}]`],
    ['deep nesting', '[{"a":'.repeat(100_000) + number + '}]'.repeat(100_000)],
  ])('survives %s', (_, text) => {
    expect(stringifyJson(parseJson(text)) === text).toBe(true);
  });
});

describe('nestsDeeperThan', () => {
  it.each([
    ['1', 0],
    ['{}', 1],
    ['{"a":1,"b":[null,{}]}', 3],
  ])('finds %s to be %i deep', (text, depth) => {
    expect(nestsDeeperThan(parseJson(text), depth)).toBe(false);
    if (depth > 0) expect(nestsDeeperThan(parseJson(text), depth - 1)).toBe(true);
  });
});
