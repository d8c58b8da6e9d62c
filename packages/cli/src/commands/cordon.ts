import { cordoned, uncordoned } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { editAndPrint, type EditFlags, type Edit } from '../editing/edit.ts';
import { readClusters, type SelectorFlags } from '../editing/select.ts';

function command(edit: Edit, verb: string) {
  return async (names: string[], flags: ClientFlags & SelectorFlags & EditFlags): Promise<void> => {
    const connection = await connect(flags);
    const clusters = await readClusters(connection, names, flags);
    await editAndPrint(connection, clusters, { edit, changed: verb, unchanged: `already ${verb}` }, flags);
  };
}

export const cordon = command(cordoned, 'cordoned');
export const uncordon = command(uncordoned, 'uncordoned');
