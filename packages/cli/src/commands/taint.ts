import { Fault } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { editAndPrint, type Edit, type EditFlags } from '../editing/edit.ts';
import { readClusters, splitChanges, type SelectorFlags } from '../editing/select.ts';
import { parseTaintChanges, retainted } from '../editing/taints.ts';

type Flags = ClientFlags & SelectorFlags & EditFlags & { overwrite?: boolean };

export async function run(words: string[], flags: Flags): Promise<void> {
  const given = splitChanges(words, /[=:]|-$/);
  if (given.changes.length === 0)
    throw new Fault('BadRequest', 'Give a taint as KEY=VALUE:EFFECT, or remove one with KEY:EFFECT- or KEY-.');
  const changes = parseTaintChanges(given.changes);
  const connection = await connect(flags);
  const clusters = await readClusters(connection, given.names, flags);
  const edit: Edit = (cluster) => retainted(cluster, changes, flags.overwrite ?? false);
  const changed = changes.add.length > 0 ? 'tainted' : 'untainted';
  await editAndPrint(connection, clusters, { edit, mayRemove: true, changed, unchanged: 'already tainted' }, flags);
}
