import { readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { inject } from 'vitest';

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Takes a lock, a symlink to this process's ID. It takes over from a process that has ended, as in watch mode. */
function claims(link) {
  try {
    symlinkSync(String(process.pid), link);
    return true;
  } catch {
    const holder = Number(readlinkSync(link));
    if (isRunning(holder)) return holder === process.pid;
    rmSync(link);
    return claims(link);
  }
}

/**
 * The shared clusters that this worker has to itself. `VITEST_POOL_ID` cannot tell: after the unit tests, vitest may
 * give two workers the same one.
 */
export function ownClusters() {
  const clusters = inject('clusters');
  const setOf = ({ name }) => name.split('-')[0];
  const own = [...new Set(clusters.map(setOf))].find((set) =>
    claims(join(inject('directory'), `${String(set)}.claim`)),
  );
  if (!own) throw new Error('Every set of shared clusters is taken by another worker');
  return clusters.filter((cluster) => setOf(cluster) === own);
}
