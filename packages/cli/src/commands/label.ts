import { Fault, qualifiedName } from '@flotilla/core';
import { connect } from '../connection/connect.ts';
import { documentOf, editAndReport, type EditFlags } from '../editing/edit.ts';
import { parseLabelChanges, relabeled } from '../editing/labels.ts';
import { readObjects, splitChanges, type Subject, type SubjectFlags } from '../editing/select.ts';
import type { ClientFlags } from '../flags.ts';
import { report } from '../output/print.ts';

type Flags = ClientFlags & SubjectFlags & EditFlags & { overwrite?: boolean; list?: boolean };

export async function run(words: string[], flags: Flags): Promise<void> {
  const { overwrite = false, list = false } = flags;
  const given = splitChanges(words);
  const changes = parseLabelChanges(given.changes);
  if (list === changes.size > 0)
    throw new Fault('BadRequest', 'Give either changes, as KEY=VALUE or KEY-, or --list to see the labels.');
  const connection = await connect(flags);
  const subjects = await readObjects(connection, given.subjects, flags);
  if (list) return report(flags, documentOf(subjects), () => labelLines(subjects));

  const changed = [...changes.values()].every((value) => value === null) ? 'unlabeled' : 'labeled';
  await editAndReport(
    connection.client,
    subjects,
    { edit: (object) => relabeled(object, changes, overwrite), mayRemove: true, changed, unchanged: 'not labeled' },
    flags,
  );
}

function labelLines(subjects: readonly Subject[]): string[] {
  return subjects.flatMap(({ kind, object }) => {
    const pairs = Object.entries(object.metadata.labels ?? {}).map((pair) => pair.join('='));
    return subjects.length === 1 ? pairs : [`${qualifiedName(kind, object)}:`, ...pairs.map((pair) => `  ${pair}`)];
  });
}
