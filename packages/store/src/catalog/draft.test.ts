import { expect, test } from 'vitest';
import { changesPerPiece, Draft } from './draft.ts';
import { MemoryTables } from './memory-tables.ts';

function draftOver(...rows) {
  const base = new MemoryTables();
  for (const row of rows) base.set('manifests', row.id, { ...row, version: ++base.version });
  return { base, draft: new Draft(base) };
}

test('reads see its own writes first, fall through to the base, and leave the base as it is', () => {
  const { base, draft } = draftOver(
    { id: 'kept', template: 'a' },
    { id: 'moved', template: 'b' },
    { id: 'gone', template: 'c' },
  );
  draft.put('manifests', { id: 'moved', template: 'a' });
  draft.delete('manifests', 'gone');

  expect(draft.find('manifests', 'template', 'a').map(({ id }) => id)).toEqual(['kept', 'moved']);
  expect(draft.terms('manifests', 'template')).toEqual(['a']);
  expect(draft.get('manifests', 'gone')).toBeUndefined();
  expect(base.terms('manifests', 'template')).toEqual(['a', 'b', 'c']);
});

const put = (template) => (draft) => draft.put('manifests', { id: 'row', template });
const remove = (draft) => draft.delete('manifests', 'row');

test.each([
  ['create, then modify, is a create', undefined, [put('a'), put('b')], [[undefined, 'b']]],
  ['create, then delete, is nothing', undefined, [put('a'), remove], []],
  ['modify, then delete, is a delete', 'old', [put('a'), remove], [['old', undefined]]],
  ['delete, then create, is a modify', 'old', [remove, put('a')], [['old', 'a']]],
  ['modify twice is one modify', 'old', [put('a'), put('b')], [['old', 'b']]],
  ['modify, then modify back, is nothing', 'old', [put('a'), put('old')], []],
  ['a delete of what is not there is nothing', undefined, [remove], []],
])('%s', (_name, original, writes, net) => {
  const rows = original ? [{ id: 'row', template: original }] : [];
  const [direct, layered] = [draftOver(...rows).draft, draftOver(...rows).draft];
  for (const write of writes) {
    write(direct);
    const upper = new Draft(layered);
    write(upper);
    layered.absorb(upper);
  }

  const last = net.length > 0 ? net[0][1] : original;
  for (const draft of [direct, layered]) {
    expect(draft.changes().map(({ before, after }) => [before?.template, after?.template])).toEqual(net);
    expect(draft.get('manifests', 'row')?.template).toBe(last);
    expect(draft.all('manifests').map(({ template }) => template)).toEqual(last ? [last] : []);
    expect(draft.terms('manifests', 'template')).toEqual(last ? [last] : []);
  }
});

test('a draft too large to keep its changes as objects has the same ones, also once another has absorbed it', () => {
  const work = (cluster, generation) => ({ cluster, template: 'web', generation });
  const base = new MemoryTables();
  for (const name of ['edited', 'gone', 'undone', 'kept'])
    base.set('works', `${name}/web`, { ...work(name, 1), version: ++base.version });
  const shared = new Draft(base);
  const draft = new Draft(shared);
  for (let index = 0; index < changesPerPiece; index++) draft.put('works', work(`c${index}`, 1));
  for (const name of ['edited', 'undone', 'new', 'brief']) draft.put('works', work(name, 2));
  draft.put('works', work('undone', 1));
  for (const name of ['gone', 'brief']) draft.delete('works', `${name}/web`);
  shared.absorb(draft);

  const [, last] = shared.pieces();
  expect(last.map(({ key, before, after }) => [key, before?.generation, after?.generation])).toEqual([
    ['edited/web', 1, 2],
    ['new/web', undefined, 2],
    ['gone/web', 1, undefined],
  ]);
  expect([shared.count('works'), [...shared.each('works')].length]).toEqual([changesPerPiece + 4, changesPerPiece + 4]);
});

test('`each` gives the rows as they were at the call', () => {
  const draft = new Draft(new MemoryTables());
  const rewrite = (generation) => {
    for (let index = 0; index < 20; index++) draft.put('works', { cluster: `c${index}`, template: 'web', generation });
  };
  rewrite(1);
  const rows = draft.each('works');
  rewrite(2);
  expect([...rows].map(({ generation }) => generation)).toEqual(Array(20).fill(1));
});
