import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { getPriority } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { removeAbandonedFolders } from './janitor.ts';
import { folderWith } from './programs.fixture.ts';
import { runProgram } from './run-program.ts';

const timeoutMs = 30_000;
const sh = (script, options = {}) => runProgram('/bin/sh', ['-c', script], { timeoutMs, ...options });
const isRunning = (pid) => /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout.toString().trim());

/** A script that starts a second process and waits for it, and that process's ID and HOME once it runs. */
function family() {
  const file = join(folderWith({ started: '' }), 'started');
  const read = () => readFileSync(file, 'utf8');
  return {
    script: `sleep 60 & echo "$! $HOME" > '${file}'; wait`,
    started: async () => {
      await expect.poll(read).toMatch(/\n/);
      return read().trim().split(' ');
    },
  };
}

test('a program sees only what it is given, and its HOME is gone afterwards', async () => {
  const { stdout } = await runProgram('/usr/bin/env', [], { timeoutMs, env: { GIVEN: 'yes' } });
  const env = Object.fromEntries(
    stdout
      .toString()
      .match(/.+/g)
      .map((line) => line.split('=')),
  );
  expect(env).toEqual({ GIVEN: 'yes', HOME: expect.stringContaining('scratch-'), TMPDIR: env.HOME });
  expect(existsSync(env.HOME)).toBe(false);
});

test('arguments stay text, and input, output and the exit code pass through', async () => {
  expect((await runProgram('/bin/echo', ['$HOME; *'], { timeoutMs })).stdout.toString()).toBe('$HOME; *\n');
  expect(await sh('cat; echo bad >&2; exit 3', { stdin: 'in' })).toEqual({
    code: 3,
    stdout: Buffer.from('in'),
    stderr: 'bad\n',
  });
});

test('a program runs at low priority', async () => {
  expect(Number((await sh('ps -o nice= -p $$')).stdout)).toBe(Math.min(19, getPriority() + 10));
});

test('a program that cannot start is a fault of the hub, not of the source', async () => {
  await expect(runProgram('/no/helm', [], { timeoutMs })).rejects.toThrow('Cannot run helm');
});

test('the limits on time and output end a program', async () => {
  await expect(sh('sleep 60', { timeoutMs: 50 })).rejects.toMatchObject({ reason: 'TimedOut' });
  await expect(sh('yes', { maxOutputBytes: 1000 })).rejects.toMatchObject({ reason: 'TooLarge' });
});

test('the limit on memory ends a program', async () => {
  const hog = ['-e', 'globalThis.kept = Buffer.alloc(2 ** 27, 1); setTimeout(() => {}, 60_000)'];
  const running = runProgram(process.execPath, hog, { timeoutMs, maxMemoryBytes: 2 ** 27 });
  await expect(running).rejects.toThrow('node was ended at more than 128 MiB of memory.');
});

test('what a program leaves running ends with it', async () => {
  const pid = (await sh('sleep 60 & echo $!')).stdout.toString().trim();
  await expect.poll(() => isRunning(pid)).toBe(false);
});

test('an abort ends the whole process group', async () => {
  const [{ script, started }, stop] = [family(), new AbortController()];
  const running = sh(script, { signal: stop.signal });
  const [pid] = await started();
  stop.abort(new Error('stopped'));
  await expect(running).rejects.toThrow('stopped');
  await expect.poll(() => isRunning(pid)).toBe(false);
});

test('kill -9 of the caller leaves neither a process nor a file', async () => {
  const { script, started } = family();
  const code = `import { runProgram } from '${new URL('run-program.ts', import.meta.url).href}';
    await runProgram('/bin/sh', ['-c', process.argv[1]], { timeoutMs: 60_000 });`;
  const flags = ['--import=tsx', '--conditions=flotilla-source', '--input-type=module'];
  const caller = spawn(process.execPath, [...flags, '-e', code, script]);
  const [pid, home] = await started();
  expect([isRunning(pid), existsSync(home)]).toEqual([true, true]);
  caller.kill('SIGKILL');
  await once(caller, 'exit');
  await expect.poll(() => [isRunning(pid), existsSync(home)]).toEqual([false, false]);
});

test('the files of a process that died with its janitor are removed, and no others', async () => {
  const parent = folderWith({ 'flotilla-sources-dead/key': '', 'flotilla-sources-live/key': '', 'other/key': '' });
  const live = createServer((socket) => socket.destroy()).listen(join(parent, 'flotilla-sources-live/alive'));
  const listenAndDie = `net.createServer().listen(process.argv[1], () => process.kill(process.pid, 'SIGKILL'))`;
  spawnSync(process.execPath, ['-e', listenAndDie, join(parent, 'flotilla-sources-dead/alive')]);
  await removeAbandonedFolders(parent);
  live.close();
  expect(readdirSync(parent)).toEqual(['flotilla-sources-live', 'other']);
});
