import { defineConfig } from 'vitest/config';
import { SlowestFirst } from './test/harness/sequencer.ts';

// The Kubernetes servers that tests start inherit this, and trade some memory for less time collecting garbage.
process.env.GOGC ??= '300';

export default defineConfig({
  ssr: { resolve: { conditions: ['flotilla-source'] } },
  test: {
    // One more than CI has cores, since end-to-end tests spend much of their time waiting.
    maxWorkers: 3,
    // A worker loads the source once for all its files, so a test must undo what it changes in the process.
    isolate: false,
    sequence: { sequencer: SlowestFirst },
    hookTimeout: 300_000,
    expect: { poll: { timeout: 30_000, interval: 50 } },
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['packages/*/src/**/*.test.ts', '{scripts,chaos}/**/*.test.ts'],
          testTimeout: 60_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'e2e',
          include: ['test/*.test.ts'],
          globalSetup: 'test/harness/shared-clusters.ts',
          runner: 'test/harness/runner.ts',
          setupFiles: 'test/harness/each-file.ts',
          testTimeout: 120_000,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
