/** Shows that Flotilla renders charts as `helm install` does, and exits with 1 unless it does. See CONTRIBUTING.md. */
import { basename, resolve } from 'node:path';
import { messageOf } from '@flotilla/core';
import { startFleet } from '@flotilla/sandbox';
import { Command } from 'commander';
import { table } from '../../packages/cli/src/output/print.ts';
import { withScratchFolder } from '../../packages/sources/src/programs/janitor.ts';
import { compareWithHelm, type Comparison } from './compare.ts';

const collect = (value: string, earlier: string[]) => [...earlier, value];

const command = new Command('npm run test:charts --')
  .description("Compares Flotilla's render of each chart with helm install and helm upgrade, each on a new cluster")
  .argument('<folders...>', 'charts, each with its dependencies in charts/')
  .option('--values <file>', "a values file, from each chart's folder", collect, [])
  .option('--set <key=value>', 'as for helm', collect, [])
  .parse();
const { values: valuesFiles, set } = command.opts<{ values: string[]; set: string[] }>();

function compareOnNewCluster(folder: string): Promise<Comparison[]> {
  return withScratchFolder(async (directory) => {
    const fleet = await startFleet({ names: ['control'], directory });
    try {
      const release = { folder, name: 'compared', namespace: 'charts', valuesFiles, set };
      return (await Promise.all(fleet.clusters.map((cluster) => compareWithHelm(release, cluster)))).flat();
    } finally {
      await fleet.stop();
    }
  });
}

const rows = [['CHART', 'OPERATION', 'OBJECTS', 'GENERATED', 'DIFFERENT', 'SILENT', 'SECONDS']];
const failures: string[] = [];
// npm runs a script in the project's root.
for (const folder of command.args.map((given) => resolve(process.env.INIT_CWD ?? '.', given))) {
  const chart = basename(folder);
  console.log(`Comparing ${chart}...`);
  try {
    for (const { operation, objects, generated, differences, isSilent, renderMs } of await compareOnNewCluster(
      folder,
    )) {
      const counts = [objects, generated.length, differences.length].map(String);
      rows.push([chart, operation, ...counts, isSilent ? 'yes' : 'NO', (renderMs / 1000).toFixed(1)]);
      const problems = [...differences, ...(isSilent ? [] : ['it would be rendered again'])];
      failures.push(...problems.map((problem) => `${chart}, ${operation}: ${problem}`));
    }
  } catch (error) {
    failures.push(`${chart}: ${messageOf(error)}`);
  }
}
console.log(['', ...table(rows), ...failures].join('\n'));
process.exitCode = failures.length > 0 ? 1 : 0;
