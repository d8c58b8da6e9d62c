import { Fault } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { editAndPrint, type EditFlags } from '../editing/edit.ts';
import { readClusters, splitChanges, type SelectorFlags } from '../editing/select.ts';
import { parseTaintChanges, retainted } from '../editing/taints.ts';

type Flags = ClientFlags & SelectorFlags & EditFlags & { overwrite?: boolean };

export async function run(words: string[], flags: Flags): Promise<void> {
  const given = splitChanges(words, /[=:]|-$/);
  if (given.changes.length === 0)
    throw new Fault('BadRequest', 'Give a taint as KEY=VALUE:EFFECT, or remove one with KEY:EFFECT- or KEY-.');
  const changes = parseTaintChanges(given.changes);
  const connection = await connect(flags);
  await editAndPrint(
    connection.client,
    await readClusters(connection, given.names, flags),
    {
      edit: (cluster) => retainted(cluster, changes, flags.overwrite ?? false),
      mayRemove: true,
      changed: changes.add.length > 0 ? 'tainted' : 'untainted',
      unchanged: 'already tainted',
    },
    flags,
  );
}
