import { options } from '../flags.ts';
import { lazily, type Declare } from './declare.ts';

export function declareIncidentCommands(command: Declare): void {
  command('retry [kind] [names...]', 'try failed Works again now', 'retry --app shop --cluster eu-1')
    .addOption(options.namespace('only this namespace'))
    .option('--app <name>', 'only this application')
    .option('--cluster <name>', 'only this cluster')
    .addOption(options.dryRun())
    .addOption(options.shown())
    .action(lazily(() => import('../commands/retry.ts')));

  command('suspend', 'stop all writes, drift repair and failover, so that hand edits are safe', 'suspend --app shop')
    .option('--app <name>', 'this application, on every cluster')
    .option('--cluster <name>', 'everything on this cluster')
    .option('--all', 'the whole fleet')
    .addOption(options.timeout('how long to wait for the agents to acknowledge'))
    .action(lazily(() => import('../commands/suspend.ts')));

  command('resume', 'lift a suspension, and show the hand edits that this undoes', 'resume --app shop --dry-run')
    .option('--app <name>', "this application's")
    .option('--cluster <name>', "this cluster's")
    .option('--all', "the fleet's own; those of applications and clusters stay")
    .option('--everything', 'every suspension')
    .addOption(options.dryRun())
    .option('-y, --yes', 'do not ask, whichever hand edits it undoes')
    .addOption(options.shown())
    .action(lazily(() => import('../commands/resume.ts')));
}
