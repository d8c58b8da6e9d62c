import { cordoned } from '@flotilla/core';
import { connect } from '../connection/connect.ts';
import { editAndPrint, type EditFlags } from '../editing/edit.ts';
import { readClusters, type SelectorFlags } from '../editing/select.ts';
import type { ClientFlags } from '../flags.ts';

const change = { edit: cordoned, changed: 'cordoned', unchanged: 'already cordoned' };

export async function run(names: string[], flags: ClientFlags & SelectorFlags & EditFlags): Promise<void> {
  const connection = await connect(flags);
  await editAndPrint(connection.client, await readClusters(connection, names, flags), change, flags);
}
