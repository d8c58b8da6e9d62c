import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { scratchFolder } from '../../packages/sandbox/src/processes/scratch.fixture.ts';
import { combinations } from './combinations.ts';
import { pinsOf, versionOnPath } from './programs.ts';

afterEach(() => void vi.unstubAllEnvs());

/** Checks a simulated program that prints this. */
function check(combination, program, output) {
  const folder = scratchFolder();
  writeFileSync(join(folder, program), `#!/bin/sh\necho '${output}'`, { mode: 0o755 });
  vi.stubEnv('PATH', folder);
  return versionOnPath(pinsOf(combinations[combination]).find((pin) => pin.program === program));
}

test.each([
  ['oldest', 'redis-server', 'Redis server v=7.0.12 sha=22906652:1', '7.0.12'],
  ['valkey', 'redis-server', 'Valkey server v=9.1.0 sha=30d80890:0', '9.1.0'],
  ['newest', 'helm', 'v4.2.0+g3e5ed4b', '4.2.0'],
])('%s reads the version of %s', async (combination, program, output, version) => {
  expect(await check(combination, program, output)).toBe(version);
});

test.each([
  ['oldest', 'redis-server', 'Redis server v=7.2.0'],
  ['valkey', 'redis-server', 'Redis server v=9.0.0'],
  ['oldest', 'kubectl', 'Client Version: v1.32.4'],
  ['newest', 'helm', 'v40.1.0'],
])('%s refuses a %s that prints %s', async (combination, program, output) => {
  await expect(check(combination, program, output)).rejects.toThrow(`printed "${output}"`);
});
