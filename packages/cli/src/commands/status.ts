import { describeRef, Fault, someOf } from '@flotilla/core';
import { connect } from '../connect.ts';
import type { ClientFlags } from '../flags.ts';
import { readSelection } from '../input/selection.ts';
import { driftLines, onlyDrifted } from '../output/drift.ts';
import { report } from '../output/print.ts';
import { statusLines } from '../output/status.ts';

export async function run(
  kind: string | undefined,
  names: string[],
  flags: ClientFlags & { namespace?: string; app?: string; drift?: boolean },
): Promise<void> {
  const connection = await connect(flags);
  const selection = await readSelection(connection, kind, names, flags);
  const status = await connection.client.status(selection);
  const { objects } = selection;
  const sought = objects ? someOf(objects.map(describeRef)) : flags.app && `the application ${flags.app}`;
  if (sought && status.templates.length === 0)
    throw new Fault('NotFound', `The hub has no objects for ${sought}. See flotilla status.`);
  if (flags.drift) report(flags, onlyDrifted(status), () => driftLines(onlyDrifted(status)));
  else report(flags, status, () => statusLines(status));
}
