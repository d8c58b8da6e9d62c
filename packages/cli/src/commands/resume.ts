import { count, describeRef, describeScope, Fault, someOf } from '@flotilla/core';
import type { ObjectRef, ResumeRequest, ResumeResult } from '@flotilla/core';
import { connect } from '../connect.ts';
import type { ClientFlags } from '../flags.ts';
import { goesAhead } from '../input/ask.ts';
import { driftTable } from '../output/drift.ts';
import { complain, report } from '../output/print.ts';

type Flags = ClientFlags & ResumeRequest & { yes?: boolean; dryRun?: boolean };

export async function run(flags: Flags): Promise<void> {
  const { app, cluster, all, everything, dryRun } = flags;
  const { client } = await connect(flags);
  const asks = process.stdin.isTTY && !flags.yes && !dryRun;
  const shown = asks
    ? effectLines(await client.resume({ app, cluster, all, everything, dryRun: true })).join('\n')
    : '';
  if (shown !== '' && !(await goesAhead(`${shown}\n`))) throw new Fault('BadRequest', 'Nothing was resumed.');

  const result = await client.resume({ app, cluster, all, everything, dryRun });
  const effects = effectLines(result);
  report(flags, result, () => [
    ...(effects.join('\n') === shown ? [] : effects),
    ...result.lifted.map((scope) => `${dryRun ? 'Would resume' : 'Resumed'} ${describeScope(scope)}.`),
    ...(result.lifted.length === 0 ? ['There is no such suspension, so nothing was resumed.'] : []),
  ]);
  for (const { reason, objects } of result.stillSuspended)
    complain(`warning: ${someOf(objects.map(describePlace))}: still suspended, because ${reason}`);
}

function describePlace(place: ObjectRef & { cluster: string }): string {
  return `${describeRef(place)} on ${place.cluster}`;
}

/** What may be lost by resuming. */
function effectLines({ undone, removed, unreachable }: ResumeResult): string[] {
  const edited = undone.map((place) => ({ ...place, object: describeRef(place) }));
  return [
    ...(undone.length > 0 ? ['Resuming undoes these hand edits:', ...driftTable(edited)] : []),
    ...(removed.length > 0
      ? [`Resuming removes ${count(removed.length, 'object')}: ${someOf(removed.map(describePlace), 10)}`]
      : []),
    ...unreachable.map((cluster) => `${cluster} cannot be reached. Any hand edits there are undone once it is back.`),
  ];
}
