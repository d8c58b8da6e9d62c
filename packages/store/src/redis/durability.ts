import { Fault, messageOf } from '@flotilla/core';
import { replies } from './connect.ts';
import type { Connection } from './connection.ts';
import { redisTrouble } from './faults.ts';

/** How one server treats its disk. */
interface Persistence {
  serverId: string | undefined;
  /** Why an acknowledged change might not be on disk, if it might not. */
  warning?: string;
  /** It syncs after it answers, and can be waited for. */
  syncsLater?: boolean;
}

/** Both are below the silence after which a connection is dropped. */
const waitMs = { disk: 4000, replicas: 3000 };

/** Refuses a Redis that evicts keys. */
export async function inspect(redis: Connection): Promise<Persistence> {
  const info = await redis.info();
  const { serverId } = redis;
  const setting = (name: string) => new RegExp(`^${name}:(.*?)\r?$`, 'm').exec(info)?.[1];

  const eviction = setting('maxmemory_policy') ?? 'noeviction';
  if (eviction !== 'noeviction') {
    throw new Fault('BadRequest', `This Redis may evict keys (maxmemory-policy ${eviction}). Set it to noeviction.`);
  }
  if (setting('aof_enabled') !== '1')
    return { serverId, warning: 'Redis keeps no append-only file, so a crash loses changes. Set appendonly yes.' };

  // Managed services refuse CONFIG.
  const [, fsync] = await redis.config('GET', 'appendfsync').catch(() => []);
  if (fsync === 'always') return { serverId };
  const canWait = await redis.call('WAITAOF', 0, 0, 1).then(Boolean, () => false);
  if (canWait && fsync !== 'no') return { serverId, syncsLater: true };
  const verb = fsync ? 'answers' : 'may answer';
  return { serverId, warning: `Redis ${verb} before its disk has a change. Set appendfsync always.` };
}

/** Waits until what Redis has accepted is on its disk and on enough replicas. */
export class Durability {
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<string | undefined> | undefined;

  private constructor(
    private readonly redis: Connection,
    private readonly markerKey: string,
    readonly replicas: number,
    private persistence: Persistence,
  ) {}

  /**
   * Refuses a Redis that evicts keys.
   * @param redis A connection for this alone, since waiting blocks it.
   */
  static async inspect(redis: Connection, markerKey: string, replicas: number): Promise<Durability> {
    return new Durability(redis, markerKey, replicas, await inspect(redis));
  }

  get warning(): string | undefined {
    return this.persistence.warning;
  }

  /** Covers all that this server has accepted so far. Those who call during one wait share the next. */
  async secure(serverId: string | undefined): Promise<void> {
    const startNext = () => {
      this.#next = undefined;
      return (this.#last = this.#wait());
    };
    try {
      const confirmedBy = await (this.#next ??= this.#last.then(startNext, startNext));
      if (confirmedBy !== serverId) throw new Error('Redis was restarted or replaced meanwhile');
    } catch (error) {
      const cause = (redisTrouble(error, this.redis) ?? messageOf(error)).replace(/\.$/, '');
      throw new Fault('ServiceUnavailable', `Redis took the change, but may yet lose it. ${cause}. Try again.`);
    }
  }

  /** Gives the server that confirmed. */
  async #wait(): Promise<string | undefined> {
    if (this.redis.serverId !== this.persistence.serverId) this.persistence = await inspect(this.redis);
    const { serverId, syncsLater } = this.persistence;
    if (syncsLater && (await this.#afterMarker('WAITAOF', 1, 0, waitMs.disk)) < 1)
      throw new Error(`Its disk did not confirm it within ${waitMs.disk / 1000} s`);
    const copies = this.replicas && (await this.#afterMarker('WAIT', this.replicas, waitMs.replicas));
    if (copies < this.replicas) {
      throw new Error(
        `Within ${waitMs.replicas / 1000} s it reached ${copies} of the ${this.replicas} replicas that --redis-replicas asks for`,
      );
    }
    return serverId;
  }

  /** A wait covers the writes of its own connection, and with them all that went before. Gives its count. */
  async #afterMarker(command: 'WAIT' | 'WAITAOF', ...args: number[]): Promise<number> {
    const wait = this.redis.pipeline().set(this.markerKey, 1).call(command, args);
    const [, answer] = await replies<[string, number | [number, number]]>(wait);
    return typeof answer === 'number' ? answer : answer[0];
  }
}
