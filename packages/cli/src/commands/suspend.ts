import { describeScope, Fault, resumeCommand, sleep, someOf, type SuspensionRequest } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { printResult, warn } from '../output/print.ts';

const pollIntervalMs = 150;

export async function run(flags: ClientFlags & SuspensionRequest & { timeout: number }): Promise<void> {
  const { app, cluster, all, timeout } = flags;
  const { client } = await connect(flags);
  const deadline = Date.now() + timeout;
  let result = await client.suspend({ app, cluster, all });
  const { suspension, already } = result;
  const scope = describeScope(suspension);
  while (result.pending.length > 0 && Date.now() < deadline) {
    await sleep(pollIntervalMs);
    result = await client.suspend({ app, cluster, all, dryRun: true });
    if (!result.already) throw new Fault('Conflict', `Someone has resumed ${scope} meanwhile.`);
  }

  const { pending, unreachable } = result;
  if (unreachable.length > 0)
    warn(`Did not wait for ${someOf(unreachable, 10)}, which cannot be reached. It holds there too.`);
  printResult(flags, { ...result, already }, () => [
    already ? `Already suspended since ${suspension.since}: ${scope}.` : `Suspended ${scope}.`,
    ...(pending.length > 0 ? [] : [`Nothing is written or removed there until: ${resumeCommand(suspension)}`]),
  ]);
  if (pending.length === 0) return;
  throw new Fault(
    'Timeout',
    `The suspension is stored, but the agents of ${someOf(pending, 10)} have not acknowledged it, and may still undo a hand edit. Run this again to wait on.`,
  );
}
