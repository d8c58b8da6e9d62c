import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Child } from './child.ts';
import { processesUsing, scratchFolder } from './scratch.fixture.ts';

test('a program that ends before it is ready fails with the end of its log', async () => {
  const command = ['sh', '-c', 'seq 100; echo no such flag >&2; exit 2'];
  const child = new Child({ title: 'The server', command, log: join(scratchFolder(), 'log') });
  await expect(child.waitUntilReady(async () => false)).rejects.toThrow(
    /^The server failed \(exit 2\)\. Its log ends:\n {2}87\n[^]*no such flag$/,
  );
});

test.each([
  ['an exit', 'process.exit()'],
  ['an uncaught error', 'throw new Error()'],
  ['SIGKILL', 'process.kill(process.pid, "SIGKILL")'],
])('a child does not survive %s of its parent', async (_, ending) => {
  const folder = scratchFolder();
  const script = `
    import { Child } from '${new URL('child.ts', import.meta.url).href}';
    const log = process.env.FOLDER + '/log';
    new Child({ title: 'tail', command: ['tail', '-f', log], log });
    process.stdin.on('data', () => { ${ending} });`;
  const parent = spawn(
    process.execPath,
    ['--conditions=flotilla-source', '--import=tsx', '--input-type=module', '--eval', script],
    { env: { ...process.env, FOLDER: folder }, stdio: ['pipe', 'ignore', 'ignore'] },
  );
  await expect.poll(() => processesUsing(folder), { timeout: 20_000 }).toContain(`tail -f ${folder}/log`);

  parent.stdin.end('\n');
  await once(parent, 'exit');
  await expect.poll(() => processesUsing(folder), { timeout: 5000 }).toEqual([]);
});
