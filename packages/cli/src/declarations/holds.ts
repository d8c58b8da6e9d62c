import { InvalidArgumentError, type Command } from 'commander';
import { duration, rate, wholeNumber, options } from '../flags.ts';
import { group, actionsOf } from './declare.ts';

function percent(text: string): number {
  const share = rate(text.replace(/%$/, ''));
  if (share > 100) throw new InvalidArgumentError('Give a share from 0 to 100.');
  return share;
}

function boolean(text: string): boolean {
  if (text !== 'true' && text !== 'false') throw new InvalidArgumentError('Give true or false.');
  return text === 'true';
}

export function declareHolds(program: Command): void {
  const command = group(program, 'holds', 'show and release the removals that the deletion brake holds', 'holds list');
  const holds = actionsOf(() => import('../commands/holds.ts'));

  command('list', 'show what is held, and why', 'holds list').action(holds('list'));

  command('confirm [ids...]', 'let held removals go ahead', 'holds confirm 3f9a1c07')
    .option('--all', 'every hold; on a terminal it shows them and asks')
    .addOption(options.dryRun())
    .option('-y, --yes', 'do not ask')
    .addOption(options.shown())
    .action(holds('confirm'));

  command('settings', "show or change the brake's thresholds", 'holds settings --objects 50 --named-deletes')
    .option('--objects <n>', 'hold when a cluster would lose more objects than this', wholeNumber(0))
    .option('--objects-percent <n>', 'and over this share of what it has from the hub', percent)
    .option('--clusters <n>', 'hold when an object would leave more clusters than this', wholeNumber(0))
    .option('--clusters-percent <n>', 'and over this share of those that have it', percent)
    .option('--window <duration>', 'for how long a removal counts', duration)
    .option('--named-deletes [true|false]', 'count deletes by name too, for a hub that a GitOps tool feeds', boolean)
    .action(holds('settings'));
}
