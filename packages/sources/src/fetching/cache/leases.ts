import { randomUUID } from 'node:crypto';
import { readdir, rm, rmdir, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unlessMissing } from './folders.ts';

/** What a process has not touched for this long, it has left behind by dying. */
export const abandonedMs = 10 * 60_000;
const renewalMs = 60_000;

export const leasesOf = (entry: string) => join(entry, 'leases');

/**
 * Keeps an entry of the cache from being removed, by any process. It is a file in the entry's `leases`.
 * An entry is removed only after an `rmdir` of that folder, which fails while a lease is there and stops any new one.
 */
export class Lease {
  readonly #renewal = setInterval(() => void this.#renew().catch(() => {}), renewalMs).unref();

  private constructor(private readonly file: string) {}

  /** Gives undefined if the entry is being removed. */
  static async take(entry: string): Promise<Lease | undefined> {
    const file = join(leasesOf(entry), randomUUID());
    return writeFile(file, '').then(() => new Lease(file), unlessMissing);
  }

  /** Gives false if the lease was lost, in which case its entry may have been read while it was being removed. */
  async release(): Promise<boolean> {
    clearInterval(this.#renewal);
    return (await rm(this.file).then(() => true, unlessMissing)) ?? false;
  }

  #renew(): Promise<void> {
    return utimes(this.file, new Date(), new Date());
  }
}

/** When the path was last changed, or 0 if it is gone. A lease that is taken or released changes its folder. */
export const changedAt = async (path: string) => (await stat(path).catch(unlessMissing))?.mtimeMs ?? 0;

/** Removes an entry unless someone has a lease on it, and tells whether it did. */
export async function removeUnleased(entry: string): Promise<boolean> {
  const leases = leasesOf(entry);
  for (const name of (await readdir(leases).catch(unlessMissing)) ?? []) {
    const lease = join(leases, name);
    if ((await changedAt(lease)) < Date.now() - abandonedMs) await rm(lease, { force: true });
  }
  try {
    await rmdir(leases).catch(unlessMissing);
  } catch {
    return false;
  }
  await rm(entry, { recursive: true, force: true });
  return true;
}
