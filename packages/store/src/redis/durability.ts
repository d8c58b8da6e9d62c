import { Fault } from '@flotilla/core';
import type { Redis } from 'ioredis';
import { replies } from './connect.ts';

export interface Durability {
  /** Why an acknowledged change might not be on disk, if it might not. */
  warning?: string;
  /** Resolves once all that Redis has accepted so far is on its disk. */
  onDisk(): Promise<void>;
}

const syncTimeoutMs = 10_000;

/** @param redis A connection for this alone, since waiting for the disk blocks it. */
export async function inspectDurability(redis: Redis, markerKey: string): Promise<Durability> {
  const info = await redis.info();
  const setting = (name: string) => new RegExp(`^${name}:(.*?)\r?$`, 'm').exec(info)?.[1];

  const eviction = setting('maxmemory_policy') ?? 'noeviction';
  if (eviction !== 'noeviction') {
    throw new Fault('BadRequest', `This Redis may evict keys (maxmemory-policy ${eviction}). Set it to noeviction.`);
  }

  const nothing = () => Promise.resolve();
  if (setting('aof_enabled') !== '1') {
    return {
      onDisk: nothing,
      warning: 'Redis keeps no append-only file, so a crash loses changes. Set appendonly yes.',
    };
  }
  // Managed services refuse CONFIG.
  const [, fsync] = await redis.config('GET', 'appendfsync').catch(() => []);
  if (fsync === 'always') return { onDisk: nothing };

  const canWait = await redis.call('WAITAOF', 0, 0, 1).then(Boolean, () => false);
  if (!canWait || fsync === 'no') {
    return { onDisk: nothing, warning: 'Redis answers before its disk has a change. Set appendfsync always.' };
  }

  // WAITAOF covers the writes of its own connection, and with them all that went before.
  const sync = async () => {
    const [, [synced]] = await replies<[string, [number]]>(
      redis.pipeline().set(markerKey, 1).call('WAITAOF', 1, 0, syncTimeoutMs),
    );
    if (synced !== 1) throw new Error(`its disk did not confirm the change within ${syncTimeoutMs / 1000} s`);
  };
  let last = Promise.resolve();
  let next: Promise<void> | undefined;
  const startNext = () => {
    next = undefined;
    return (last = sync());
  };
  return { onDisk: () => (next ??= last.then(startNext, startNext)) };
}
