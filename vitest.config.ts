import { defineConfig } from 'vitest/config';

export default defineConfig({
  ssr: { resolve: { conditions: ['flotilla-source'] } },
  test: { include: ['packages/*/src/**/*.test.ts'], testTimeout: 30_000, hookTimeout: 300_000 },
});
