import { expect, test } from 'vitest';
import { root, start } from './harness/processes.ts';
import { scratchFolder } from './harness/scratch.ts';

test('a file is cleaned up once, whether its tests run, are all skipped, or fail to load', async () => {
  const file = (name, rest = '') => `
    for (const part of ['server', 'hub']) afterAll(() => process.stdout.write('stopped ${name} ' + part + '\\n'));
    test('${name}', () => {});
    ${rest}`;
  const settings = { globals: true, isolate: false, maxWorkers: 1, runner: `${root}test/harness/runner.ts` };
  const cwd = scratchFolder({
    'vitest.config.mjs': `export default ${JSON.stringify({ test: settings })}`,
    'chosen.test.js': file('chosen'),
    'skipped.test.js': file('skipped'),
    'broken.test.js': file('broken', 'throw new Error("No hub");'),
  });
  const vitest = `${root}node_modules/vitest/vitest.mjs`;
  const { stdout } = await start(process.execPath, [vitest, 'run', '-t', 'chosen'], { cwd }).ended;
  for (const name of ['chosen', 'skipped', 'broken'])
    expect(stdout.match(new RegExp(`(?<=stopped ${name} )\\w+`, 'g')), stdout).toEqual(['hub', 'server']);
});
