import { parseJson, stringifyJson } from '@flotilla/core';
import { expect, test } from 'vitest';
import { MemoryTables } from './memory-tables.ts';
import { Packed, Packer } from './packing.ts';
import { tables, workKey } from './tables.ts';

/** Picks the same items for the same seed. */
function picker(seed) {
  return (...items) => items[((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) >>> 8) % items.length];
}

const clusters = Array.from({ length: 30 }, (_, index) => `cluster-${index}`);
const templates = ['["","ConfigMap","shop","a"]', '["rbac","Role","","with/slash"]'];
const texts = [
  '',
  'a',
  'é\u0000\ud800',
  '2026-01-01T00:00:01Z',
  '2026-01-01T00:10:00Z',
  'x'.repeat(300),
  'x'.repeat(299),
];
const numbers = [0, -0, 1, -1.5, 1e21, 1798761600000, 1798761600123];
const others = [true, null, undefined, 2n ** 63n - 1n, -(2n ** 63n), [], {}, [1], { 0: 1 }];

function randomWork(pick, version) {
  const rarely = (value) => pick(value, ...Array.from({ length: 20 }));
  const status = Object.fromEntries([
    ['__proto__', { constructor: pick(...texts) }],
    ['big', pick(2n ** 62n, 2n ** 62n + 1n)],
    ['conditions', [{ at: pick(...texts), count: pick(...numbers) }, { at: pick(...texts) }]],
    [rarely('toString') ?? 'other', rarely(pick(...others, ...texts))],
  ]);
  const [id, cluster] = [`${version}-0123456789abcdef`, pick(...clusters)];
  return {
    id,
    cluster,
    template: pick(...templates),
    version,
    report: { workId: pick(id, 'another'), message: pick(cluster, ...texts), observed: { status } },
    dependencies: rarely({ needs: [pick('x', 'y'), pick('x', 'y')] }),
    blockedBy: rarely([pick('x', 'y')]),
  };
}

/** Shows the order of keys, keys that are undefined, and the types of numbers. */
function spelled(value) {
  if (typeof value !== 'object' || value === null) return `${typeof value} ${Object.is(value, -0) ? '-0' : value}`;
  const entries = Object.entries(value).map(([key, child]) => `${key}: ${spelled(child)}`);
  return `${Object.getPrototypeOf(value).constructor.name}(${entries.join()})`;
}

test.each([1, 2, 3])('the table of Works reads as a plain Map does, with seed %i', (seed) => {
  const [pick, table, plain] = [picker(seed), new MemoryTables(), new Map()];
  const sorted = (works) => works.map(spelled).sort();
  for (let step = 1; step <= 1500; step++) {
    const work = randomWork(pick, step);
    const key = workKey(work.cluster, work.template);
    const row = step > 1200 ? undefined : pick(work, work, work, undefined);
    table.set('works', key, row);
    if (row) plain.set(key, row);
    else plain.delete(key);
    expect(spelled(table.get('works', key))).toBe(spelled(row));
    if (step % 100 > 0) continue;

    expect(sorted(table.all('works'))).toEqual(sorted([...plain.values()]));
    for (const [index, termsOf] of Object.entries(tables.works.indexes)) {
      const terms = [...new Set([...plain.values()].flatMap(termsOf))].sort();
      expect(table.terms('works', index).sort()).toEqual(terms);
      for (const term of [...terms, 'unknown']) {
        const expected = [...plain.values()].filter((one) => termsOf(one).includes(term));
        expect(sorted(table.find('works', index, term))).toEqual(sorted(expected));
      }
    }
  }
});

test('a packed row shares what it has in common with its example, and leaves the example as it is', () => {
  const text = (id, at) => `{"id":"${id}","options":{"a":1},"status":{"__proto__":{"at":${at}}}}`;
  const [packer, example] = [new Packer(), parseJson(text('a', '9007199254740993'))];
  packer.pack(example, '');
  const packed = packer.pack(parseJson(text('b', '9007199254740995')), '');

  expect(packed).toBeInstanceOf(Packed);
  expect(stringifyJson(packed.unpack())).toBe(text('b', '9007199254740995'));
  expect(packed.unpack().options).toBe(example.options);
  expect(stringifyJson(example)).toBe(text('a', '9007199254740993'));
});

test('a row whose text is too long to pack is kept as it is', () => {
  const [packer, long] = [new Packer(), { text: 'x'.repeat(70_000) }];
  packer.pack({ text: '' }, '');
  expect(packer.pack(long, '')).toBe(long);
});
