import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '@flotilla/core';
import { Child } from '../processes/child.ts';
import { packageOf, type Program } from './catalog.ts';
import { findOnPath, isExecutable } from './find-on-path.ts';

const cacheFolder = () => resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'flotilla');
const packageFolder = (name: Program) => join(cacheFolder(), packageOf[name].replace('=', '-'));

/** Where the program is once installed. `ready` is a link that is made last, so a partial install is never used. */
export function cachedPath(name: Program): string {
  return join(packageFolder(name), 'ready', 'bin', name);
}

export function findInstaller(): string | undefined {
  return findOnPath('micromamba') ?? findOnPath('mamba') ?? findOnPath('conda');
}

/** Installs the program's package into an environment of its own, unless another process gets there first. */
export async function install(name: Program, installer: string, signal?: AbortSignal): Promise<void> {
  const unlock = await lockCache(signal);
  try {
    if (isExecutable(cachedPath(name))) return;
    const folder = packageFolder(name);
    await rm(folder, { recursive: true, force: true });
    await mkdir(folder);
    // An environment records its own path, so it is linked to rather than moved into place.
    const environment = join(await mkdtemp(join(folder, 'install-')), 'environment');
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    const child = new Child({
      title: `Installing ${packageOf[name]} from conda-forge`,
      command: [installer, 'create', '--yes', '--quiet', '--prefix', environment, ...channel, packageOf[name]],
      log: join(folder, 'install.log'),
    });
    await child.succeeds(signal);
    if (!isExecutable(join(environment, 'bin', name))) {
      throw new Fault('NotFound', `conda-forge's ${packageOf[name]} has no ${name} here. Install ${name} on PATH.`);
    }
    await symlink(environment, join(folder, 'ready'));
  } finally {
    await unlock();
  }
}

/** Waits for the turn to install. The lock of a process that was killed lapses after ten seconds. */
async function lockCache(signal?: AbortSignal): Promise<() => Promise<void>> {
  const { lock } = await import('proper-lockfile');
  const folder = cacheFolder();
  await mkdir(folder, { recursive: true });
  for (;;) {
    try {
      // A lock that is lost, as when the machine sleeps, can at worst fail this install.
      const unlock = await lock(folder, { lockfilePath: join(folder, 'lock'), stale: 10_000, onCompromised() {} });
      return () => unlock().catch(() => {});
    } catch (error) {
      if (!(error instanceof Error && 'code' in error && error.code === 'ELOCKED')) throw error;
      await sleep(200, undefined, { signal });
    }
  }
}
