import { execFileSync } from 'node:child_process';
import { atMost, median } from './figures.ts';
import { flotilla } from './rig/hub.ts';
import type { Rig } from './rig/rig.ts';

const rounds = 21;

/** Node reads these CA certificates at every start, which would inflate the baseline and so improve the ratios. */
const { NODE_EXTRA_CA_CERTS: _authorities, ...env } = process.env;

function millisecondsOf(args: string[]): number {
  const start = performance.now();
  execFileSync(process.execPath, args, { env });
  return performance.now() - start;
}

/** How long the command takes from its start to its end, against a Node that does nothing. */
export function startup({ hub }: Rig): string[] {
  console.log(`\nStart-up, the median of ${rounds} runs that take turns`);
  const commands = [
    { title: 'flotilla --help', args: [flotilla, '--help'], maxRatio: 2 },
    {
      title: 'flotilla get clusters',
      args: [flotilla, 'get', 'clusters', '--kubeconfig', hub.kubeconfig],
      maxRatio: 4,
    },
  ];
  const samples = Array.from({ length: rounds }, () =>
    [['-e', '0'], ...commands.map(({ args }) => args)].map(millisecondsOf),
  );
  const medianAt = (index: number) => median(samples.map((round) => round[index] ?? NaN));

  const bare = medianAt(0);
  console.log(`  node -e 0: ${Math.round(bare)} ms`);
  return commands.flatMap(({ title, maxRatio }, index) => {
    const taken = medianAt(index + 1);
    return atMost(maxRatio, taken / bare, 'times as long', `${title}, at ${Math.round(taken)} ms`);
  });
}
