import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '@flotilla/core';
import { isExecutable } from './find-on-path.ts';

const cacheFolder = () => resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'flotilla');
const packageFolder = (spec: string) => join(cacheFolder(), spec.replace('=', '-'));

/**
 * Where a package's program is once installed. `ready` is a link that is made last, so a partial install is never used.
 * @param spec The package, such as `etcd` or `kubernetes-server=1.34`.
 */
export function cachedPath(spec: string, program: string): string {
  return join(packageFolder(spec), 'ready', 'bin', program);
}

/** Installs a package into the cache once, even if several processes ask at once. Returns the program's path. */
export async function installOnce(
  spec: string,
  program: string,
  /** Creates the folder `prefix`, with the program in its `bin`. */
  install: (prefix: string, log: string) => Promise<void>,
  signal?: AbortSignal,
): Promise<string> {
  const path = cachedPath(spec, program);
  if (isExecutable(path)) return path;
  const unlock = await lockCache(signal);
  try {
    if (isExecutable(path)) return path;
    const folder = packageFolder(spec);
    await rm(folder, { recursive: true, force: true });
    await mkdir(folder);
    // An environment records its own path, so it is linked to rather than moved into place.
    const prefix = join(await mkdtemp(join(folder, 'install-')), 'environment');
    await install(prefix, join(folder, 'install.log'));
    if (!isExecutable(join(prefix, 'bin', program))) {
      throw new Fault('NotFound', `The package ${spec} has no ${program} here. Install ${program} on PATH.`);
    }
    await symlink(prefix, join(folder, 'ready'));
    return path;
  } finally {
    await unlock();
  }
}

/** Waits for the cache's lock. The lock of a killed process expires after ten seconds. */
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
