import { expect, test } from 'vitest';
import { Draft } from './draft.ts';
import { Snapshot } from './snapshot.ts';

function draftOver(...rows) {
  const base = new Snapshot();
  for (const row of rows) base.set('events', row.id, { ...row, version: ++base.version });
  return { base, draft: new Draft(base) };
}

test('reads see its own writes first, fall through to the base, and leave the base as it is', () => {
  const { base, draft } = draftOver(
    { id: 'kept', template: 'a' },
    { id: 'moved', template: 'b' },
    { id: 'gone', template: 'c' },
  );
  draft.put('events', { id: 'moved', template: 'a' });
  draft.delete('events', 'gone');

  expect(draft.find('events', 'template', 'a').map(({ id }) => id)).toEqual(['kept', 'moved']);
  expect(draft.terms('events', 'template')).toEqual(['a']);
  expect(draft.get('events', 'gone')).toBeUndefined();
  expect(base.terms('events', 'template')).toEqual(['a', 'b', 'c']);
});

test('writes to one row fold into their net effect', () => {
  const { draft } = draftOver({ id: 'remade', template: 'old' }, { id: 'edited', template: 'old' });
  for (const id of ['fleeting', 'edited']) draft.put('events', { id, template: 'new' });
  for (const id of ['fleeting', 'edited', 'remade']) draft.delete('events', id);
  draft.put('events', { id: 'remade', template: 'new' });

  expect(draft.changes().map(({ key, before, after }) => [key, before?.template, after?.template])).toEqual([
    ['edited', 'old', undefined],
    ['remade', 'old', 'new'],
  ]);
});
