import { hostname } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { Loop, messageOf } from '@flotilla/core';
import type { Redis } from 'ioredis';
import { v4 as uuid } from 'uuid';
import { idOfKey, keysOf, type Codec } from '../codec.ts';
import { hubKeys } from '../layout.ts';
import { replies } from '../redis/pipelines.ts';
import { addToKeyFile, readKeyFile } from './key-file.ts';

const syncMs = 1000;
const ttlMs = 10_000;
const deregisterTimeoutMs = 500;

/** What a process publishes, so that a rotation knows whom to wait for. */
interface HolderStatus {
  process: string;
  /** The store's key when the process last checked. */
  keyId: string;
  /** Why the process could not restart with that key. */
  problem?: string;
  until: number;
}

/** Keeps one process, and its key file, current with the store's key. */
export class KeyHolder {
  readonly #id = uuid();
  // A failed sync is retried. Whatever needs Redis or the key reports the cause.
  readonly #loop = new Loop(() => this.#sync(), { everyMs: syncMs, onError: () => {} });

  constructor(
    private readonly redis: Redis,
    private readonly codec: Codec,
    readonly file: string | undefined,
  ) {}

  async start(): Promise<this> {
    // A Redis that is full refuses the entry, which must not keep the process from starting.
    await this.#sync().catch(() => {});
    this.#loop.wake(syncMs);
    return this;
  }

  async stop(): Promise<void> {
    void this.#loop.stop();
    await Promise.race([
      this.redis.hdel(hubKeys.keyHolders, this.#id).catch(() => {}),
      setTimeout(deregisterTimeoutMs, undefined, { ref: false }),
    ]);
  }

  /** The running processes that do not have this key in their files yet, each with the reason. */
  async lacking(keyId: string): Promise<string[]> {
    const { holders } = await this.#read();
    return holders.flatMap((status) => {
      const problem = status.keyId === keyId ? status.problem : 'It has not seen the new key yet';
      return problem === undefined ? [] : `${status.process}: ${problem}`;
    });
  }

  async #sync(): Promise<void> {
    const { now, keyId, handover } = await this.#read();
    this.codec.takeOver(handover);
    const problem = await this.#keepInFile(keyId).then(() => undefined, messageOf);
    const status: HolderStatus = {
      process: `process ${process.pid} on ${hostname()}`,
      keyId,
      problem,
      until: now + ttlMs,
    };
    await this.redis.hset(hubKeys.keyHolders, this.#id, this.codec.plain(status));
  }

  /** Drops the entries of processes that have gone. */
  async #read(): Promise<{ now: number; keyId: string; handover?: string; holders: HolderStatus[] }> {
    const read = this.redis.pipeline().time().hmget(hubKeys.head, 'keyId', 'handover').hgetall(hubKeys.keyHolders);
    const [[seconds], [keyId, handover], entries] =
      await replies<[[string], (string | null)[], Record<string, string>]>(read);
    const now = Number(seconds) * 1000;
    const holders = [];
    for (const [id, text] of Object.entries(entries)) {
      const status = this.codec.decode<HolderStatus>(text);
      if (status.until > now) holders.push(status);
      else await this.redis.hdel(hubKeys.keyHolders, id);
    }
    return { now, keyId: keyId ?? '', handover: handover ?? undefined, holders };
  }

  /** Copies the store's key from the file to this process, or the reverse. Another hub's key file is left alone. */
  async #keepInFile(keyId: string): Promise<void> {
    if (this.file === undefined || keyId === '') return;
    const ring = await readKeyFile(this.file);
    if (keysOf(ring).some((key) => idOfKey(key) === keyId)) return this.codec.learn(ring);
    const known = keysOf(this.codec.ring);
    const key = known.find((one) => idOfKey(one) === keyId);
    if (!key || !keysOf(ring).some((one) => known.includes(one))) throw new Error(`${this.file} lacks key ${keyId}`);
    await addToKeyFile(this.file, key);
  }
}
