import { Option, type Command } from 'commander';
import { options, wholeNumber } from '../flags.ts';
import { group, actionsOf } from './declare.ts';

export function declareRollout(program: Command): void {
  const command = group(
    program,
    'rollout',
    'follow and control the rollout of a RolloutPolicy',
    'rollout status web -n shop',
  );
  const verb = (name: 'status' | 'history' | 'approve' | 'pause' | 'resume' | 'undo', description: string) =>
    command(`${name} <name...>`, description, `rollout ${name} web -n shop`)
      .usage('[options] [rolloutpolicy/|clusterrolloutpolicy/]NAME')
      .addOption(options.namespace("the policy's namespace"))
      .action(actionsOf(() => import('../commands/rollout.ts'))(name));

  verb('status', 'show the stages, and follow them to the end: exit 0 if complete, 1 if failed, 3 at an approval')
    .option('-w, --watch', 'follow it, also with -o json')
    // These are flags of their own, since an optional value would swallow the name in `--watch web`.
    .addOption(new Option('--watch=true').implies({ watch: true }).hideHelp())
    .addOption(new Option('--watch=false', 'look once, and exit with 0').implies({ watch: false }))
    .addOption(options.timeout('how long to follow it').default(0, 'no limit'))
    .option(
      '--revision <n>',
      'the revision to follow (default: the latest); exit 1 if it is superseded',
      wholeNumber(1),
    );
  verb('history', 'list the revisions, with the fields that each changes').option(
    '--revision <n>',
    'only this one',
    wholeNumber(1),
  );

  const guardedVerb = (name: 'approve' | 'resume' | 'undo', description: string) =>
    verb(name, description)
      .option('--revision <n>', 'the latest revision as you saw it; refused if there is a newer one', wholeNumber(1))
      .option('-y, --yes', 'do not ask');
  guardedVerb('approve', 'let the stage that waits for an approval go ahead')
    .option('--stage <name>', 'the stage that you saw waiting; refused if it is not waiting')
    .option('--all-stages', 'skip every approval and soak of this revision; each stage must still be healthy');
  verb('pause', 'give no more clusters a new revision');
  guardedVerb('resume', 'lift a pause or, if there is none, try a failed revision again');
  guardedVerb('undo', 'take every cluster back to a good revision, at once').option(
    '--to-revision <n>',
    'the revision to go back to (default: the previous good one)',
    wholeNumber(0),
  );
}
