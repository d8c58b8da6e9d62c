import type { HubClient } from '@flotilla/client';
import { count, Fault, sleep, someOf, type SuspendResult } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { readBackupFile } from '../files/backup.ts';
import { askToProceed } from '../input/confirm.ts';
import { describeBackup, forgottenLines, describeCredentials } from '../output/backups.ts';
import { printResult, warn } from '../output/print.ts';

type Flags = ClientFlags & { yes?: boolean; dryRun?: boolean; timeout: number };

const pollIntervalMs = 150;

/** After a restore into an empty hub, clusters read as unreachable until agents start to serve them. */
const agentStartMs = 10_000;

export async function run(file: string, flags: Flags): Promise<void> {
  const { yes, dryRun, timeout } = flags;
  const text = await readBackupFile(file);
  const { client } = await connect(flags);
  const replace = yes || dryRun || (await confirmsReplacing(client, text));
  const result = await client.restore(text, { replace, dryRun });
  const { pending = [], unreachable = [] } = dryRun ? {} : await waitForComparison(client, Date.now() + timeout);

  const { backup, unconfirmed } = result;
  printResult(flags, { ...result, pending, unreachable }, () => [
    `${dryRun ? 'Would restore' : 'Restored'} ${describeBackup(backup)}, as of ${backup.createdAt}.`,
    ...forgottenLines(result),
    ...(dryRun ? [] : ['Dispatch is paused. See what would change with flotilla status, then: flotilla resume --all']),
  ]);
  const refused = describeCredentials(unconfirmed.tokens, unconfirmed.clusters);
  if (refused) {
    const verb = dryRun ? 'would refuse' : 'refuses';
    warn(`The hub ${verb} ${refused} from the backup until you review them: flotilla token confirm`);
  }
  const uncompared = [...pending, ...unreachable];
  if (uncompared.length > 0)
    warn(`${someOf(uncompared, 10)} could not be compared with the backup yet. The pause holds there too.`);
}

/** Asks before replacing data. False if the hub is empty, so that data which arrives meanwhile is not replaced. */
async function confirmsReplacing(client: HubClient, text: string): Promise<boolean> {
  const preview = await client.restore(text, { replace: true, dryRun: true });
  const { replaced, backup } = preview;
  if (!replaced) return false;
  const had = `${count(replaced.objects, 'object')} and ${count(replaced.clusters, 'cluster')}`;
  const effect = [`This replaces the hub's ${had} with the backup of ${backup.createdAt}.`, ...forgottenLines(preview)];
  if (!process.stdin.isTTY) throw new Fault('BadRequest', `${effect.join(' ')} To go ahead, add --yes.`);
  await askToProceed(effect.join('\n'), 'restored');
  return true;
}

/** Waits until the agents have reported on the restored Works, which also means that their earlier writes are over. */
async function waitForComparison(client: HubClient, deadline: number): Promise<Partial<SuspendResult>> {
  const agentsStartedAt = Date.now() + agentStartMs;
  for (;;) {
    const result = await client.suspend({ all: true, dryRun: true });
    if (!result.already) return {};
    const awaited = Date.now() < agentsStartedAt ? [...result.pending, ...result.unreachable] : result.pending;
    if (awaited.length === 0 || Date.now() > deadline) return result;
    await sleep(pollIntervalMs);
  }
}
