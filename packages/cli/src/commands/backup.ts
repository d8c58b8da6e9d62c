import { connect, type ClientFlags } from '../connection/connect.ts';
import { headerOf, writeBackupFile } from '../files/backup.ts';
import { describeBackup } from '../output/backups.ts';
import { printResult } from '../output/print.ts';

export async function run(flags: ClientFlags & { out: string }): Promise<void> {
  const { client } = await connect(flags);
  const text = await client.backup();
  const backup = headerOf(text);
  await writeBackupFile(flags.out, text);
  printResult(flags, { file: flags.out, backup }, () => [
    `Saved ${describeBackup(backup)} to ${flags.out}.`,
    "Only the hub's key opens it. Keep a copy of that key, apart from the backup.",
  ]);
}
