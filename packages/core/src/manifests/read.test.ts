import { describe, expect, it } from 'vitest';
import { Fault } from '../fault.ts';
import { parseJson } from '../json/text.ts';
import { limits } from '../limits.ts';
import cases from './fixtures/yaml-cases.json' with { type: 'json' };
import { parseYaml, readDocuments, readManifests } from './read.ts';

const read = (file: string | Uint8Array) => readManifests(Buffer.from(file), 'f.yaml');
const valuesIn = (file: string | Uint8Array) => read(file).map((manifest) => manifest.value);
const firstLinesIn = (file: string) => read(file).map((manifest) => manifest.lineOf([]));

function refusalOf(file: string | Uint8Array): string {
  try {
    read(file);
  } catch (error) {
    if (error instanceof Fault && error.code === 'BadRequest') return error.message;
    throw error;
  }
  throw new Error('the file was read');
}

describe('values, as kubectl 1.34 reads them', () => {
  it.each(cases)('$yaml', ({ yaml, json }) => {
    expect(valuesIn(yaml)).toEqual([{ value: parseJson(json) }]);
  });

  it.each([
    ['[.5_5, ._5, 1__0, _1, 0X1F, -0x1f, 0_8, 1., -0, 1e-999]', [0.55, '._5', 10, '_1', 31, -31, 8, 1, 0, 0]],
    ['[0x7FFFFFFFFFFFFFFF, 0x1FFFFFFFFFFFFFFFF, 1e18]', [2n ** 63n - 1n, '0x1FFFFFFFFFFFFFFFF', 10n ** 18n]],
    ['{1.10: a, 1e6: b, 3.14159265358979: c, 0x1e: d}', { '1.1': 'a', '1e+06': 'b', '3.1415927': 'c', '30': 'd' }],
    ["[! 12, !!int '12', !!float 1, !!bool 'yes', !!null '', !!str ]", ['12', 12, 1, true, null, '']],
    ['!!str\n  123', '123'],
    ['{a: 2, <<: {a: 1}}', { a: 1 }],
    ['{<<: {a: 1}, <<: {a: 2, b: 1}}', { a: 2, b: 1 }],
    ["{'<<': <<}", { '<<': '<<' }],
    ['[a: 1, {b}, ? c]', [{ a: 1 }, { b: null }, { c: null }]],
    ['\n-\n- &x\n  12\n- *x\n- &y "12"\n- *y', [null, 12, 12, '12', '12']],
    ['|\n  a', 'a\n'],
    ['|+\n  a\n\n---\n', 'a\n\n'],
  ])('%j', (yaml, value) => {
    expect(valuesIn(`value: ${yaml}`)).toEqual([{ value }]);
  });

  it('makes each alias a copy', () => {
    const [value] = valuesIn('a: &x {b: 1}\nc: *x');
    expect(value).toEqual({ a: { b: 1 }, c: { b: 1 } });
    expect(value?.a).not.toBe(value?.c);
  });
});

describe('files', () => {
  it.each([
    ['empty documents', '# top\n---\na: 1\n--- # next\n\n---\nnull\n---#\nb: 2\n---', [3, 9]],
    ['CRLF', 'a: 1\r\n---\r\n\r\nb: 2\r\n', [1, 4]],
    ['a directive and end markers', '%YAML 1.2\n---\na: 1\n...\n---\nb: 2\n...\n', [3, 6]],
    ['files joined with their byte-order marks', '\uFEFFa: 1\n---\n\uFEFFb: 2\n', [1, 3]],
    ['a stream of tab-indented JSON', '{\n\t"a": 1\n}\n\n{\n\t"b":2\n}\n', [1, 5]],
    ['JSON with nothing between', '{"a":1}{"b":2}', [1, 1]],
    ['JSON and then YAML', '{"a":1}\n---\nb: 2', [1, 3]],
    ['YAML in braces', '{a: 1} # }{\n---\n{b: 2,}', [1, 3]],
  ])('reads %s', (_, file, lines) => {
    expect(valuesIn(file)).toEqual([{ a: 1 }, { b: 2 }]);
    expect(firstLinesIn(file)).toEqual(lines);
  });

  it('does not cut JSON at a brace in a string', () => {
    expect(valuesIn(String.raw`{"a":"\"}{\\"} {"b":"\ud83d\ude00\/"}`)).toEqual([{ a: '"}{\\' }, { b: '😀/' }]);
  });

  it('finds nothing in an empty file', () => {
    expect(read('')).toEqual([]);
  });

  it('reads UTF-8 and UTF-16, with a replacement character that the file really holds', () => {
    const text = '\uFEFFa: é½\uFFFD\n';
    for (const bytes of [Buffer.from(text), Buffer.from(text, 'utf16le'), Buffer.from(text, 'utf16le').swap16()]) {
      expect(valuesIn(bytes)).toEqual([{ a: 'é½\uFFFD' }]);
    }
  });

  it('refuses other encodings', () => {
    expect(refusalOf(Buffer.from('a: 1\nb: é', 'latin1'))).toMatch('f.yaml:2: this is not valid UTF-8');
    expect(refusalOf(Buffer.from('a: 1', 'utf16le'))).toMatch('UTF-16 with no byte-order mark');
  });
});

describe('lists', () => {
  it('flattens nested lists, and types the items of a typed one', () => {
    const file = `kind: List
items:
- kind: Secret
- apiVersion: v1
  kind: ConfigMapList
  items:
  - data: {}
  - data:
      a: b
- {kind: PodList, items: null}
- {}`;
    expect(valuesIn(file)).toEqual([
      { kind: 'Secret' },
      { apiVersion: 'v1', kind: 'ConfigMap', data: {} },
      { apiVersion: 'v1', kind: 'ConfigMap', data: { a: 'b' } },
      {},
    ]);
    expect(firstLinesIn(file)).toEqual([3, 7, 8, 11]);
    expect(read(file)[2]?.lineOf(['data', 'a'])).toBe(9);
  });

  it.each(['{kind: AllowList, spec: {}}', '{kind: AllowList, items: {a: 1}}', '{kind: Menu, items: [{}]}'])(
    'leaves %s whole',
    (file) => {
      expect(valuesIn(file)).toEqual([parseYaml(file, 'f.yaml')]);
    },
  );
});

describe('lineOf', () => {
  const [, manifest] = read(`a: 1
---
# comment
labels: &labels
  app: web
spec:
  containers:
    - name: a

    - name: b
      args: [x,
        z]
  selector:
    <<: *labels
  template: *labels`);

  it.each([
    [[], 4],
    [['missing'], 4],
    [['spec'], 6],
    [['spec', 'containers', 1], 10],
    [['spec', 'containers', 1, 'args', 1], 12],
    [['spec', 'containers', 1, 'image', 'tag'], 10],
    [['spec', 'containers', 5], 7],
    [['spec', 'selector', 'app'], 5],
    [['spec', 'template'], 15],
  ])('finds %j on line %i', (path, line) => {
    expect(manifest?.lineOf(path)).toBe(line);
  });
});

it('lets the last of two equal keys win only if asked to', () => {
  const bytes = Buffer.from('a: {b: 1}\na: {c: 2}\n---\n# empty\n---\nd: 3\n');
  const expected = [{ a: { c: 2 } }, { d: 3 }];
  expect(readDocuments(bytes, 'f', { lastKeyWins: true })).toEqual(expected);
  expect(readManifests(bytes, 'f', { lastKeyWins: true }).map(({ value }) => value)).toEqual(expected);
  expect(() => readDocuments(bytes, 'f')).toThrow('f:2: a: this key is already on line 1');
});

describe('refusals', () => {
  it.each([
    ['hunter2', '3: this document is not a mapping'],
    ['[{"a": "hunter2"}]', '3: this document is not a mapping; put --- between objects'],
    ['kind: List\nitems:\n- hunter2', '5: this list item is not a mapping'],
    ['kind: List\nitem: []', '3: items: a List needs its objects'],
    ['a:\n\tb: hunter2', '4: a tab is used'],
    ['a:\n  b: hunter2\n  b: hunter2', '5: a.b: this key is already on line 4'],
    ['{"a": "hunter2",\n"a": 1}', '4: a: this key is already on line 3'],
    ['a:\n- b: .inf', '4: a[0].b: JSON has no infinite'],
    ['```yaml\na: hunter2\n```', '3: this is a Markdown code fence'],
    ['a:\u00A0hunter2\nb: 1', '3: there is a non-breaking space'],
    ['// hunter2\n{\n"a": 1}', '3: JSON has no comments'],
    ['a: .nan', '3: a: JSON has no infinite'],
    ['a: "hunter2\nb: 1\nc: 1', '3: a quote opens here'],
    ['a: [hunter2,\n  b', '3: a bracket or brace opens here'],
    ['{"a": "hunter2"\n"b": 1}', '4: a comma or a closing bracket is missing'],
    ['a: hunter2: b', '3: this entry does not fit here'],
    ['a: *hunter2', '3: an alias names no earlier anchor'],
    ['a: !hunter2', '3: a: the tag is unknown'],
    ['a: !hunter2^ b', '3: a tag is malformed'],
    ['a: !!binary /w==', '3: a: the tag is unknown or does not fit'],
    ['a: "\\ud800"', '3: a: an escape gives half of a character'],
    ['a: {{ hunter2 }}', '3: a: a key is a mapping or a list'],
    ['a: {null: hunter2}', '3: a: a key is empty or reads as null'],
    ['a: {<<: hunter2}', '3: a: << merges only mappings'],
    ['a: &x\n  b: [*x]', '4: a.b[0]: this alias lies inside its own anchor'],
  ])('refuses %j by line, without its values', (document, expected) => {
    const message = refusalOf(`first: 1\n---\n${document}\n`);
    expect(message).toMatch(`f.yaml:${expected}`);
    expect(message).not.toMatch('hunter2');
  });
});

describe('limits', () => {
  const named = 'kind: Thing\nmetadata: {name: big, namespace: shop}\n';
  const repeat = (count: number, item: (index: number) => string) => Array.from({ length: count }, (_, i) => item(i));
  /** Anchors a0 to a`levels`, each holding the one before it ten times. */
  const bomb = (levels: number, wrap = (aliases: string) => aliases) =>
    [`a0: &a0 ${wrap('[]')}`, ...repeat(levels, (i) => `a${i + 1}: &a${i + 1} ${wrap(`[${`*a${i},`.repeat(10)}]`)}`)]
      .map((line) => `${line}\n`)
      .join('');

  it('counts the bytes of an object exactly', () => {
    const base = { kind: 'Thing', list: [1, null, [], {}, 'é"\n😀'], pad: '' };
    const room = limits.objectBytes - Buffer.byteLength(JSON.stringify(base));
    expect(read(JSON.stringify({ ...base, pad: 'x'.repeat(room) }))).toHaveLength(1);
    expect(refusalOf(JSON.stringify({ ...base, pad: 'x'.repeat(room + 1) }))).toMatch('Thing is larger than 3 MiB');
  });

  it('counts depth from the object, not from the list around it', () => {
    const nested = (depth: number) =>
      `{kind: List, items: [{kind: A, a: ${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}]}`;
    expect(read(nested(200))).toHaveLength(1);
    expect(refusalOf(nested(201))).toMatch('A is nested more than 200 deep');
    expect(refusalOf(nested(100_000))).toMatch('is nested more than 200 deep');
  });

  it('counts the depth that aliases add', () => {
    const chain = repeat(20_000, (i) => `a${i + 1}: &a${i + 1} [*a${i}]`).join('\n');
    expect(refusalOf(`${named}a0: &a0 []\n${chain}`)).toMatch('f.yaml:1: Thing/shop/big is nested more than 200');
  });

  it('counts objects', () => {
    expect(read('a: 1\n---\n'.repeat(20_000))).toHaveLength(20_000);
    expect(refusalOf('a: 1\n---\n'.repeat(20_001))).toMatch(
      'f.yaml:40001: this file holds more than the 20000 objects',
    );
  });

  it('refuses a file that is too large to parse', () => {
    expect(refusalOf(new Uint8Array(limits.applyBytes + 1))).toMatch('more than the 64 MiB');
  });

  it('refuses an alias bomb by name', () => {
    expect(refusalOf(named + bomb(50))).toMatch('f.yaml:1: Thing/shop/big is larger than 3 MiB');
  });

  it('adds up what aliases expand to across objects', () => {
    expect(refusalOf(`${bomb(5)}---\n`.repeat(200))).toMatch('more than the 64 MiB');
  });

  it('refuses a bomb of empty lists', () => {
    const lists = bomb(20, (items) => `{kind: List, items: ${items}}`);
    expect(refusalOf(`${lists}kind: List\nitems: [*a20]`)).toMatch('too many entries');
  });

  it('refuses a bomb of merges', () => {
    const keys = repeat(5000, (i) => `k${i}: 1`).join(', ');
    expect(refusalOf(`a: &a {${keys}}\nb: {<<: [${'*a,'.repeat(5000)}]}`)).toMatch('f.yaml:2: b: merges and aliases');
  });
});

describe('parseYaml', () => {
  it('reads one document of any shape, and leaves a list whole', () => {
    expect(parseYaml('---\n- 0644\n---\n', 'config')).toEqual([420]);
    expect(parseYaml('{kind: List, items: []}', 'config')).toEqual({ kind: 'List', items: [] });
    expect(parseYaml('# nothing', 'config')).toBeNull();
  });

  it('refuses a second document', () => {
    expect(() => parseYaml('a: 1\n---\nb: 2', 'config')).toThrow('config:3: a second document');
  });
});
