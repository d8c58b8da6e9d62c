import { count, describeRef, type Confirmation } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { digestLine } from '../input/confirm.ts';
import { readSelection } from '../input/names.ts';
import { printResult } from '../output/print.ts';

export async function run(
  kind: string | undefined,
  names: string[],
  flags: ClientFlags & Confirmation & { namespace?: string; app?: string; cluster?: string; dryRun?: boolean },
): Promise<void> {
  const { cluster, dryRun, shown } = flags;
  const connection = await connect(flags);
  const selection = await readSelection(connection, kind, names, flags);
  const result = await connection.client.retry({ ...selection, cluster, dryRun, shown });
  printResult(flags, result, () => [
    ...result.works.map((work) => `${describeRef(work)} on ${work.cluster}`),
    `${dryRun ? 'Would queue' : 'Queued'} ${count(result.works.length, 'Work')} again`,
    ...(dryRun ? [digestLine(result)] : []),
  ]);
}
