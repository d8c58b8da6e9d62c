import { Fault, qualifiedName } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { documentOf, editAndPrint, type Edit, type EditFlags } from '../editing/edit.ts';
import { parseLabelChanges, relabeled } from '../editing/labels.ts';
import { readObjects, splitChanges, type Selected, type SelectorFlags } from '../editing/select.ts';
import { printResult } from '../output/print.ts';

type Flags = ClientFlags & SelectorFlags & EditFlags & { overwrite?: boolean; list?: boolean };

export async function run(words: string[], flags: Flags): Promise<void> {
  const { overwrite = false, list = false } = flags;
  const given = splitChanges(words);
  const changes = parseLabelChanges(given.changes);
  if (list === changes.size > 0)
    throw new Fault('BadRequest', 'Give either changes, as KEY=VALUE or KEY-, or --list to see the labels.');
  const connection = await connect(flags);
  const selected = await readObjects(connection, given.names, flags);
  if (list) return printResult(flags, documentOf(selected), () => labelLines(selected));

  const changed = [...changes.values()].every((value) => value === null) ? 'unlabeled' : 'labeled';
  const edit: Edit = (object) => relabeled(object, changes, overwrite);
  await editAndPrint(connection, selected, { edit, mayRemove: true, changed, unchanged: 'not labeled' }, flags);
}

function labelLines(selected: readonly Selected[]): string[] {
  return selected.flatMap(({ kind, object }) => {
    const pairs = Object.entries(object.metadata.labels ?? {}).map((pair) => pair.join('='));
    return selected.length === 1 ? pairs : [`${qualifiedName(kind, object)}:`, ...pairs.map((pair) => `  ${pair}`)];
  });
}
