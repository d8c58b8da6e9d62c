import { existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { grouped, pollFor } from '@flotilla/core';
import type { Child } from '@flotilla/sandbox';
import { sum } from '../figures.ts';

const folder = process.env.BENCH_PROFILE;
if (folder) mkdirSync(folder, { recursive: true });

const functionsShown = 12;

/** Node's flags for a process that `saveProfile` is to be called on. */
export const profilerFlags = folder ? ['--require', fileURLToPath(new URL('profiler.cjs', import.meta.url))] : [];

/** If BENCH_PROFILE names a folder, saves there what the process has done since the last call, and prints a summary. */
export async function saveProfile(child: Child, name: string): Promise<void> {
  if (!folder) return;
  const [written, file] = [join(folder, String(child.pid)), join(folder, `${name}.cpuprofile`)];
  child.signal('SIGUSR2');
  if (!(await pollFor(() => existsSync(written) || undefined, 120_000))) throw new Error(`${file} was not written`);
  renameSync(written, file);
  console.log(`  ${file}: ${busiestIn(JSON.parse(readFileSync(file, 'utf8')))}`);
}

/** The functions with the most samples of their own, as shares of the time in which the main thread was not idle. */
function busiestIn({ nodes }: Profiler.Profile): string {
  const byName = grouped(nodes, ({ callFrame }) => callFrame.functionName || '(anonymous)');
  byName.delete('(idle)');
  const totals = [...byName].map(([name, calls]) => ({ name, hits: sum(calls.map(({ hitCount = 0 }) => hitCount)) }));
  const busy = sum(totals.map(({ hits }) => hits));
  return totals
    .toSorted((a, b) => b.hits - a.hits)
    .slice(0, functionsShown)
    .map(({ name, hits }) => `${name} ${Math.round((100 * hits) / busy)}%`)
    .join(', ');
}
