import { describe, expect, it } from 'vitest';
import type { Json } from '../json/value.ts';
import { formatYaml } from './format.ts';
import { parseYaml } from './read.ts';

const fragments = [
  ...'y No on null ~ .inf .nan 0 1 7 9 0x 0o 0b e _ . + - << = --- ... __proto__ toString 2024-01-01 %YAML é 😀'.split(
    ' ',
  ),
  ...' \n\n\n\r\t\0\x7f\x85\xa0\u2028\uFEFF:#,[]{}&*!|>\'"%@`?\\'.split(''),
  ': ',
  'long '.repeat(210),
];
const scalars = [null, true, false, 0, -7, 0.1, 1e21, -1e-7, 1.5e300, 2 ** 53 - 1, 2n ** 53n, -(2n ** 63n)];

function* randomValues(seed: number, count: number): Generator<Json> {
  const below = (bound: number) => (seed = (seed * 48271) % 2147483647) % bound;
  const several = <T>(make: () => T) => Array.from({ length: below(5) }, make);
  const text = () => several(() => fragments[below(fragments.length)]).join('');
  const value = (depth: number): Json => {
    const shape = below(depth > 0 ? 6 : 3);
    if (shape === 0) return scalars[below(scalars.length)] ?? null;
    if (shape < 3) return text();
    if (shape === 3) return several(() => value(depth - 1));
    return Object.fromEntries(several(() => [text(), value(depth - 1)]));
  };
  for (let made = 0; made < count; made++) yield value(3);
}

describe('formatYaml', () => {
  it('writes plain block YAML', () => {
    const ports = [{ port: 80 }];
    expect(
      formatYaml({ id: 2n ** 63n - 1n, gone: undefined, ports, again: ports, script: 'a\nb\n', cpu: '100m' }),
    ).toBe(
      `id: 9223372036854775807
ports:
  - port: 80
again:
  - port: 80
script: |
  a
  b
cpu: 100m
`,
    );
  });

  it.each(['yes', 'n', '0644', '089', '1_000', '1e3', '0x1F', '0b-1', '~', '', '.inf', '<<', '2024-01-01', '12:30:45'])(
    'quotes %j as a key and as a value',
    (text) => {
      expect(formatYaml({ [text]: text })).toBe(`"${text}": "${text}"\n`);
    },
  );

  it('is read back unchanged', () => {
    for (const value of randomValues(1, 5000)) {
      const yaml = formatYaml(value);
      expect(parseYaml(yaml, 'random'), yaml).toEqual(value);
    }
  });
});
