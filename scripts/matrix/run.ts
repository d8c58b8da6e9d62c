import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join, relative } from 'node:path';
import { z } from 'zod';
import type { Combination } from './combinations.ts';
import { linkPinned, pinsOf, versionOnPath } from './programs.ts';

export interface Outcome {
  /** The version that each program printed. */
  versions: Record<string, string>;
  passed: number;
  failed: number;
  skipped: number;
  failedFiles: string[];
  seconds: number;
  isGreen: boolean;
}

const reportSchema = z.object({
  numPassedTests: z.number(),
  numFailedTests: z.number(),
  numPendingTests: z.number(),
  testResults: z.array(z.object({ name: z.string(), status: z.string() })),
});

/** Runs vitest with the combination's programs first on PATH, where the tests and the hub look before anywhere else. */
export async function runCombination(combination: Combination, vitestArgs: string[]): Promise<Outcome> {
  const folder = await mkdtemp(join(tmpdir(), 'flotilla-matrix-'));
  const { PATH } = process.env;
  try {
    process.env.PATH = `${folder}${delimiter}${PATH}`;
    const versions: Outcome['versions'] = {};
    for (const pin of pinsOf(combination)) {
      await linkPinned(pin, folder);
      versions[pin.program] = await versionOnPath(pin);
      console.log(`  ${pin.file ?? pin.program} ${versions[pin.program]}`);
    }
    return { versions, ...(await runVitest(vitestArgs, join(folder, 'report.json'))) };
  } finally {
    process.env.PATH = PATH;
    await rm(folder, { recursive: true, force: true });
  }
}

async function runVitest(args: string[], reportFile: string): Promise<Omit<Outcome, 'versions'>> {
  const startedAt = performance.now();
  const reporters = ['--reporter=default', '--reporter=json', `--outputFile.json=${reportFile}`];
  const vitest = spawn('node', ['node_modules/vitest/vitest.mjs', 'run', ...reporters, ...args], { stdio: 'inherit' });
  const [code] = await once(vitest, 'close');
  const text = await readFile(reportFile, 'utf8').catch(() => {
    throw new Error('The tests did not start');
  });
  const report = reportSchema.parse(JSON.parse(text));
  return {
    passed: report.numPassedTests,
    failed: report.numFailedTests,
    skipped: report.numPendingTests,
    failedFiles: report.testResults.filter(({ status }) => status === 'failed').map(({ name }) => relative('.', name)),
    seconds: Math.round((performance.now() - startedAt) / 1000),
    isGreen: code === 0 && report.numPassedTests > 0,
  };
}
