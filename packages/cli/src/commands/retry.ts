import { count, describeRef } from '@flotilla/core';
import { connect } from '../connect.ts';
import type { ClientFlags } from '../flags.ts';
import { readSelection } from '../input/selection.ts';
import { report } from '../output/print.ts';

export async function run(
  kind: string | undefined,
  names: string[],
  flags: ClientFlags & { namespace?: string; app?: string; cluster?: string },
): Promise<void> {
  const connection = await connect(flags);
  const selection = await readSelection(connection, kind, names, flags);
  const result = await connection.client.retry({ ...selection, cluster: flags.cluster });
  report(flags, result, () => [
    ...result.works.map((work) => `${describeRef(work)} on ${work.cluster}`),
    `Queued ${count(result.works.length, 'Work')} again`,
  ]);
}
