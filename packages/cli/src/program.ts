import { Command, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { address, collect, collectPair, duration, httpsUrl, options, rate, wholeNumber } from './flags.ts';

type Loader<Args extends unknown[]> = () => Promise<{ run(...args: Args): Promise<void> }>;

/** A command's code is loaded when it runs, so that none pays for another's packages. */
function lazily<Args extends unknown[]>(load: Loader<Args>): (...args: Args) => Promise<void> {
  return async (...args) => (await load()).run(...args);
}

export function buildProgram(): Command {
  const program = new Command('flotilla').description(manifest.description).version(manifest.version);
  program.addOption(options.kubeconfig()).configureHelp({ showGlobalOptions: true });
  // Like kubectl, it takes --kubeconfig before the command's name as well as after.
  program.hook(
    'preAction',
    (_program, action) => void action.setOptionValue('kubeconfig', program.getOptionValue('kubeconfig')),
  );

  const command = (usage: string, description: string, example: string, ...formats: string[]) =>
    program
      .command(usage)
      .description(description)
      .addOption(options.output(...formats))
      .addHelpText('after', `\nExample:\n  flotilla ${example}`);

  command('demo', 'start local clusters and a hub, and propagate an example', 'demo --clusters 2')
    .option('--clusters <n>', 'how many clusters to start', wholeNumber(1), 3)
    .action(lazily(() => import('./commands/demo.ts')));

  command('hub', 'run a hub', 'hub --listen 0.0.0.0:7443 --public-url https://hub.example.com:7443')
    .addOption(options.dataDir())
    .addOption(
      new Option('--listen <host:port>', 'where to serve')
        .argParser(address)
        .default(address('127.0.0.1:7443'), '127.0.0.1:7443'),
    )
    .addOption(
      new Option('--redis <url>', 'a Redis to use (default: run one in the data folder)').env('FLOTILLA_REDIS'),
    )
    .option('--name <name>', 'the name by which it owns objects on members (default: flotilla)')
    .option('--key-file <file>', 'the secret that encrypts its data (default: one made in the data folder)')
    .option('--public-url <url>', 'where clients reach it, if not where it listens', httpsUrl)
    .option('--no-agents', 'leave the clusters to flotilla agent processes')
    .addOption(options.logLevel())
    .action(lazily(() => import('./commands/hub.ts')));

  command('agent', 'run agent workers; several share out the clusters', 'agent --data-dir ~/.flotilla')
    .addOption(options.dataDir())
    .option('--cluster <name>', 'serve only this cluster; may be repeated', collect)
    .addOption(options.logLevel())
    .action(lazily(() => import('./commands/agent.ts')));

  command('join <name>', 'register a member cluster', 'join eu-1 --cluster-kubeconfig ~/.kube/config --label env=prod')
    .requiredOption(
      '--cluster-kubeconfig <file>',
      "an administrator's kubeconfig for the cluster; it is used once and not kept",
    )
    .option('--cluster-context <name>', 'the context in that file (default: its current one)')
    .option('--label <key=value>', 'a label for policies to select; may be repeated', collectPair)
    .option('--annotation <key=value>', 'an annotation; may be repeated', collectPair)
    .option('--provider <name>', 'its provider')
    .option('--region <name>', 'its region')
    .option('--zone <name>', 'one of its zones; may be repeated', collect)
    .option('--take-over', 'lock out another hub of the same name that has joined it')
    .action(lazily(() => import('./commands/join.ts')));

  command('unjoin <name>', 'forget a member, and remove its service account', 'unjoin eu-1')
    .option('--purge', "first remove this hub's objects from it")
    .option('--timeout <duration>', 'how long --purge goes on without progress (default: 20s)', duration)
    .action(lazily(() => import('./commands/unjoin.ts')));

  command('scale <cluster>', 'set how many applies run at once on a cluster', 'scale eu-1 --workers 16')
    .option('--workers <n>', 'applies at once', wholeNumber(1))
    .option('--qps <n>', 'requests per second; 0 for no limit', rate)
    .action(lazily(() => import('./commands/scale.ts')));

  command(
    'apply',
    'submit resources and policies in one atomic step',
    'apply -f shop/ --app shop --to env=prod --prune --wait',
  )
    .addOption(options.filename())
    .addOption(options.recursive())
    .addOption(options.kustomize())
    .addOption(options.namespace('for objects that name none'))
    .option('--app <name>', 'submit them as this application')
    .option('--to <selector>', 'place the application on the clusters with these labels, or on "all"')
    .option('--prune', 'delete what has left the application')
    .option('--allow-empty', 'let --prune leave the application empty')
    .option('--adopt', 'take over these objects where they exist already')
    .addOption(
      new Option('--wait [state]', 'wait until they are applied, or healthy, on every cluster')
        .choices(['applied', 'healthy'])
        .preset('applied'),
    )
    .addOption(options.timeout())
    .addOption(options.maxUnreachable())
    .action(lazily(() => import('./commands/apply.ts')));

  command(
    'delete [kind] [names...]',
    'delete from the hub, and so from the clusters',
    'delete deployment/web -n shop --wait',
  )
    .addOption(options.filename())
    .addOption(options.recursive())
    .addOption(options.kustomize())
    .addOption(options.namespace('the namespace of the objects'))
    .option('--app <name>', 'delete this whole application')
    .option('-y, --yes', 'do not ask before deleting an application')
    .option('--orphan', "leave the objects running on the clusters, without the hub's marks")
    .option('--ignore-not-found', 'pass over what the hub does not have')
    .option('--wait', 'wait until they have left every cluster')
    .addOption(options.timeout())
    .addOption(options.maxUnreachable())
    .action(lazily(() => import('./commands/delete.ts')));

  command(
    'get <kind> [names...]',
    'list clusters, applications, works, bindings, events or any kind',
    'get deployments -A',
    'yaml',
    'name',
    'wide',
  )
    .addOption(options.namespace('the namespace to look in'))
    .option('-A, --all-namespaces', 'look in every namespace')
    .option('-l, --selector <selector>', 'select by label')
    .option('--field-selector <selector>', 'select by field')
    .action(lazily(() => import('./commands/get.ts')));

  command('status [kind] [names...]', 'show where objects are, and what is wrong', 'status --app shop')
    .addOption(options.namespace('only this namespace'))
    .option('--app <name>', 'only this application')
    .option('--drift', 'show the fields that someone has changed on a cluster')
    .action(lazily(() => import('./commands/status.ts')));

  command('retry [kind] [names...]', 'try failed Works again now', 'retry --app shop --cluster eu-1')
    .addOption(options.namespace('only this namespace'))
    .option('--app <name>', 'only this application')
    .option('--cluster <name>', 'only this cluster')
    .action(lazily(() => import('./commands/retry.ts')));

  command('import [cluster]', "make an application of what runs in a member's namespace", 'import eu-1 -n shop')
    .option('--cluster <name>', 'the cluster, if not given first')
    .addOption(options.namespace('the namespace to import').makeOptionMandatory())
    .option('--app <name>', "the application's name (default: the namespace's)")
    .option('--dry-run', 'only list what would be imported')
    .addOption(options.timeout())
    .action(lazily(() => import('./commands/import.ts')));

  return program;
}
