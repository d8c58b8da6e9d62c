import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Flags } from '../commands/rollout.ts';
import { duration, options, rate, wholeNumber } from '../flags.ts';
import { group, lazily } from './declare.ts';

function percent(text: string): number {
  const share = rate(text.replace(/%$/, ''));
  if (share > 100) throw new InvalidArgumentError('Give a share from 0 to 100.');
  return share;
}

function truth(text: string): boolean {
  if (text !== 'true' && text !== 'false') throw new InvalidArgumentError('Give true or false.');
  return text === 'true';
}

function declareRollout(program: Command): void {
  const command = group(
    program,
    'rollout',
    'follow and steer the rollout of a RolloutPolicy',
    'rollout status web -n shop',
  );
  const verb = (name: 'status' | 'history' | 'approve' | 'pause' | 'resume' | 'undo', description: string) =>
    command(`${name} <name...>`, description, `rollout ${name} web -n shop`)
      .usage('[options] [rolloutpolicy/|clusterrolloutpolicy/]NAME')
      .addOption(options.namespace("the policy's namespace"))
      .action(lazily<[string[], Flags]>(async () => ({ run: (await import('../commands/rollout.ts'))[name] })));

  verb('status', 'show the stages, and follow them to the end: exit 0 if complete, 1 if failed, 3 at an approval')
    .option('-w, --watch', 'follow it, also with -o json')
    // These are flags of their own, since an optional value would swallow the name in `--watch web`.
    .addOption(new Option('--watch=true').implies({ watch: true }).hideHelp())
    .addOption(new Option('--watch=false', 'look once, and exit with 0').implies({ watch: false }))
    .addOption(options.timeout('how long to follow it').default(0, 'no limit'));
  verb('history', 'list the revisions');
  verb('approve', 'let the stage that waits for an approval go ahead').option(
    '--all-stages',
    'skip every approval and soak of this revision; each stage must still be healthy',
  );
  verb('pause', 'give no more clusters a new revision');
  verb('resume', 'go on after a pause, or try a failed revision again');
  verb('undo', 'take every cluster back to a good revision, at once').option(
    '--to-revision <n>',
    'which one (default: the latest before the present)',
    wholeNumber(0),
  );
}

function declareHolds(program: Command): void {
  const command = group(program, 'holds', 'show and release the removals that the deletion brake holds', 'holds list');
  const holds = () => import('../commands/holds.ts');

  command('list', 'show what is held, and why', 'holds list').action(
    lazily(async () => ({ run: (await holds()).list })),
  );

  command('confirm [ids...]', 'let held removals go ahead', 'holds confirm 3f9a1c07')
    .option('--all', 'every hold')
    .action(lazily(async () => ({ run: (await holds()).confirm })));

  command('settings', "show or change the brake's thresholds", 'holds settings --objects 50 --named-deletes')
    .option('--objects <n>', 'hold when a cluster would lose more objects than this', wholeNumber(0))
    .option('--objects-percent <n>', 'and over this share of what it has from the hub', percent)
    .option('--clusters <n>', 'hold when an object would leave more clusters than this', wholeNumber(0))
    .option('--clusters-percent <n>', 'and over this share of those that have it', percent)
    .option('--window <duration>', 'for how long a removal counts', duration)
    .option('--named-deletes [true|false]', 'count deletes by name too, for a hub that a GitOps tool feeds', truth)
    .action(lazily(async () => ({ run: (await holds()).settings })));
}

/** The commands for the changes that the hub holds back. */
export function declareSafety(program: Command): void {
  declareRollout(program);
  declareHolds(program);
}
