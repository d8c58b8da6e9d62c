import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { scratchFolder } from '../processes/scratch.fixture.ts';
import { findPrograms } from './find-programs.ts';

const systemPath = process.env.PATH;
afterEach(() => void vi.unstubAllEnvs());

/** A machine with nothing on PATH and an empty cache. */
function bareMachine() {
  const home = scratchFolder();
  const bin = join(home, 'bin');
  const calls = join(home, 'calls');
  mkdirSync(bin);
  vi.stubEnv('PATH', bin);
  vi.stubEnv('XDG_CACHE_HOME', home);

  function addProgram(name: string, script = ''): string {
    writeFileSync(join(bin, name), `#!/bin/sh\nPATH='${systemPath}'\n${script}`, { mode: 0o755 });
    return join(bin, name);
  }

  return {
    addProgram,
    /** Stands in for conda: puts redis-server under the prefix, then runs `ending`. */
    addInstaller: (ending = '') =>
      addProgram(
        'conda',
        `mkdir -p "$5/bin"; cp "$0" "$5/bin/redis-server"; shift 5; echo "$@" >> '${calls}'; ${ending}`,
      ),
    installs: () => (existsSync(calls) ? readFileSync(calls, 'utf8').trim().split('\n') : []),
  };
}

test('a program on PATH is used as it is', async () => {
  const etcd = bareMachine().addProgram('etcd');
  expect(await findPrograms(['etcd'])).toEqual({ etcd });
});

test('with no installer, says what to install', async () => {
  bareMachine().addProgram('etcd');
  await expect(findPrograms(['etcd', 'kubectl'])).rejects.toThrow(/find kubectl on PATH.*micromamba, mamba or conda/);
});

test('installs only what is missing, from conda-forge alone, and once', async () => {
  const machine = bareMachine();
  machine.addProgram('etcd');
  machine.addInstaller();
  const onInstall = vi.fn();

  const programs = await findPrograms(['etcd', 'redis-server'], { onInstall });
  expect(existsSync(programs['redis-server'])).toBe(true);
  expect(await findPrograms(['etcd', 'redis-server'], { onInstall })).toEqual(programs);
  expect(onInstall.mock.calls).toEqual([[['redis-server']]]);
  expect(machine.installs()).toEqual(['--override-channels --channel conda-forge redis-server']);
});

test('two at once share one install', async () => {
  const machine = bareMachine();
  machine.addInstaller();
  const [first, second] = await Promise.all([findPrograms(['redis-server']), findPrograms(['redis-server'])]);
  expect(first).toEqual(second);
  expect(machine.installs()).toHaveLength(1);
});

test('what a failed or interrupted install left is not used', async () => {
  const machine = bareMachine();
  machine.addInstaller('echo disk full; exit 1');
  await expect(findPrograms(['redis-server'])).rejects.toThrow(/Installing redis-server[^]*disk full/);

  machine.addInstaller('sleep 60');
  const stop = new AbortController();
  const interrupted = findPrograms(['redis-server'], { signal: stop.signal });
  await expect.poll(machine.installs, { timeout: 10_000 }).toHaveLength(2);
  stop.abort();
  await expect(interrupted).rejects.toThrow('was interrupted');

  machine.addInstaller();
  await findPrograms(['redis-server']);
  expect(machine.installs()).toHaveLength(3);
});
