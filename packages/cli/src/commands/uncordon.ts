import { uncordoned } from '@flotilla/core';
import { connect } from '../connection/connect.ts';
import { editAndReport, type EditFlags } from '../editing/edit.ts';
import { readClusters, type SubjectFlags } from '../editing/select.ts';
import type { ClientFlags } from '../flags.ts';

const change = { edit: uncordoned, changed: 'uncordoned', unchanged: 'already uncordoned' };

export async function run(names: string[], flags: ClientFlags & SubjectFlags & EditFlags): Promise<void> {
  const connection = await connect(flags);
  await editAndReport(connection.client, await readClusters(connection, names, flags), change, flags);
}
