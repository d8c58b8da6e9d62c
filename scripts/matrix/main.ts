/** Runs the main tests on each combination of versions, and exits with 1 unless all pass. See CONTRIBUTING.md. */
import { existsSync } from 'node:fs';
import { messageOf } from '@flotilla/core';
import { Command, Option } from 'commander';
import { table } from '../../packages/cli/src/output/print.ts';
import { combinations, mainTests, type Combination } from './combinations.ts';
import { runCombination, type Outcome } from './run.ts';

const command = new Command('npm run test:matrix --')
  .description('Runs tests on old and new versions of Kubernetes, Helm, Redis, Valkey and Node')
  .argument('[files...]', 'other tests than the main ones, as for npm test')
  .addOption(new Option('--only <combination>', 'run one combination').choices(Object.keys(combinations)))
  .option('-t, --test-name <pattern>', 'run only the tests whose names match')
  .parse();
const { only, testName } = command.opts<{ only?: string; testName?: string }>();

// Vitest passes over a filter that matches nothing.
const missing = mainTests.filter((path) => !existsSync(path));
if (missing.length > 0) command.error(`error: mainTests names what does not exist: ${missing.join(', ')}`);
const vitestArgs = [...(command.args.length > 0 ? command.args : mainTests), ...(testName ? ['-t', testName] : [])];

function rowOf({ store }: Combination, { versions, passed, failed, skipped, seconds, isGreen }: Outcome): string[] {
  const { 'kube-apiserver': kubernetes, helm, 'redis-server': redis, node } = versions;
  const cells = [kubernetes, helm, `${store.name} ${redis}`, node, passed, failed, skipped, seconds];
  return [isGreen ? 'passed' : 'FAILED', ...cells.map(String)];
}

const rows: string[][] = [];
const failures: string[] = [];
for (const [name, combination] of Object.entries(combinations)) {
  if (only && name !== only) continue;
  console.log(`\nThe combination "${name}". What is not in the cache is installed from conda-forge.`);
  try {
    const outcome = await runCombination(combination, vitestArgs);
    rows.push([name, ...rowOf(combination, outcome)]);
    if (!outcome.isGreen) failures.push(`${name}: ${outcome.failedFiles.join(' ') || 'see its output above'}`);
  } catch (error) {
    rows.push([name, 'NOT RUN']);
    failures.push(`${name}: ${messageOf(error)}`);
  }
}

const header = [
  'COMBINATION',
  'RESULT',
  'KUBERNETES',
  'HELM',
  'STORE',
  'NODE',
  'PASSED',
  'FAILED',
  'SKIPPED',
  'SECONDS',
];
console.log(['', ...table([header, ...rows]), ...failures].join('\n'));
process.exitCode = failures.length > 0 ? 1 : 0;
