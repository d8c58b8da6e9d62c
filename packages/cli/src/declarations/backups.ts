import { options } from '../flags.ts';
import { lazily, type Declare } from './declare.ts';

export function declareBackups(command: Declare): void {
  command('export', "write templates and policies, or one cluster's final objects, as YAML", 'export --out fleet/')
    .requiredOption('--out <dir>', 'a new or empty folder')
    .option('--cluster <name>', 'what this cluster is given, after overrides')
    .option('--include-secrets', 'also Secrets, and override policies with values for them, in the clear')
    .action(lazily(() => import('../commands/export.ts')));

  command('backup', "save the whole hub to one file, encrypted with the hub's key", 'backup --out hub.backup')
    .requiredOption('--out <file>', 'a new file, or an earlier backup to replace')
    .action(lazily(() => import('../commands/backup.ts')));

  command('restore <file>', "replace the hub's data with a backup, and suspend the fleet", 'restore hub.backup')
    .option('--dry-run', 'only check the file, and list the objects and clusters that it lacks')
    .option('-y, --yes', 'do not ask before replacing what the hub has')
    .addOption(options.timeout('how long to wait for the agents to compare their clusters'))
    .action(lazily(() => import('../commands/restore.ts')));
}
