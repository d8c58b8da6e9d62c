import { Fault, messageOf } from '@flotilla/core';
import { hubKeys } from '../layout.ts';
import { pairsOf, replies } from './pipelines.ts';
import type { Connection } from './connection.ts';
import { isReplyError, describeRedisError } from './faults.ts';
import { replicasToAwait, riskOf, safeguardsOf, type DurabilityOptions, type Safeguards } from './safeguards.ts';

/** Both are shorter than the silence after which a connection is dropped. */
const waitMs = { disk: 4000, replicas: 3000 };

const settingsRead = ['appendonly', 'appendfsync', 'no-appendfsync-on-rewrite', 'maxmemory-policy'];

/** undefined if Redis refuses the command. */
function unlessRefused<T>(reply: Promise<T>): Promise<T | undefined> {
  return reply.catch((error: unknown) => {
    if (!isReplyError(error)) throw error;
    return undefined;
  });
}

export function mayYetLose(cause: string): Fault {
  return new Fault(
    'ServiceUnavailable',
    `Redis took the change, but may yet lose it. ${cause.replace(/\.$/, '')}. Try again.`,
  );
}

/** Waits until a server's accepted writes are on a replica, if it has one, and on its disk, if that can be known. */
export class Durability {
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<string | null> | undefined;
  /** What the server allows, as learned once on each connection. */
  #abilities = { connects: 0, showsConfig: false, confirmsSync: false };
  /** The server accepts `WAITAOF`, but did not confirm a sync at the start. */
  #neverSyncs = false;

  /** @param redis A dedicated connection if `wait` is to be called, since waiting blocks it. */
  constructor(
    private readonly redis: Connection,
    private readonly options: DurabilityOptions,
  ) {}

  /** Throws if the server could lose an acknowledged write, unless that is accepted. Returns any warning. */
  async requireSafe(): Promise<string | undefined> {
    const safeguards = await this.#inspect();
    const { disk } = safeguards;
    const risk = riskOf(safeguards, this.options);
    if (!risk) return typeof disk === 'string' ? undefined : `Only replicas keep a write safe. ${disk.problem}.`;
    if (this.options.acceptsLoss) return `Acknowledged writes can be lost. ${risk}.`;
    const choice = 'To run on it all the same, pass --redis-accept-loss.';
    throw new Fault('BadRequest', `This Redis could lose acknowledged writes. ${risk}. ${choice}`);
  }

  /** A server that hides `appendfsync` may have it at `no`, and then never confirms a sync. Only trying shows that. */
  async probeHiddenFsync(): Promise<void> {
    const { disk } = await this.#inspect();
    if (disk !== 'confirms' || this.#abilities.showsConfig) return;
    this.#neverSyncs = (await unlessRefused(this.#isOnDisk())) === false;
  }

  /**
   * Waits for every write that the server has accepted so far, and returns the history that its catalog had then.
   * Callers that arrive during one wait share the next.
   */
  async wait(): Promise<string | null> {
    const startNext = () => {
      this.#next = undefined;
      return (this.#last = this.#wait());
    };
    try {
      return await (this.#next ??= this.#last.then(startNext, startNext));
    } catch (error) {
      throw mayYetLose(describeRedisError(error, this.redis) ?? messageOf(error));
    }
  }

  /** Replicas come and go, and settings change, so each wait inspects the server again. */
  async #wait(): Promise<string | null> {
    const { options } = this;
    const [history, safeguards] = await Promise.all([this.redis.hget(hubKeys.head, 'history'), this.#inspect()]);
    const risk = riskOf(safeguards, options);
    if (risk && !options.acceptsLoss) throw new Error(risk);
    if (safeguards.disk === 'confirms' && !(await this.#isOnDisk()))
      throw new Error(`Its disk did not confirm it within ${waitMs.disk / 1000} s`);

    const wanted = replicasToAwait(safeguards, options);
    const copies = wanted && (await this.#afterMarker('WAIT', wanted, waitMs.replicas));
    if (copies >= wanted) return history;
    // The last replica may have left during the wait.
    if (replicasToAwait(await this.#inspect(), options) === 0) return this.#wait();
    const shortfall = options.replicas
      ? `${copies} of the ${wanted} replicas that --redis-replicas asks for`
      : 'none of its replicas';
    throw new Error(`Within ${waitMs.replicas / 1000} s it reached ${shortfall}`);
  }

  async #inspect(): Promise<Safeguards> {
    const { redis } = this;
    const { connects } = redis;
    const readConfig = () => unlessRefused(redis.config('GET', ...settingsRead));
    if (this.#abilities.connects !== connects) {
      const [config, synced] = await Promise.all([readConfig(), unlessRefused(redis.call('WAITAOF', 0, 0, 1))]);
      this.#abilities = { connects, showsConfig: Boolean(config?.length), confirmsSync: synced !== undefined };
    }
    const { showsConfig, confirmsSync } = this.#abilities;
    const [info = '', pairs = []] = await Promise.all([
      unlessRefused(redis.info()),
      showsConfig ? readConfig() : undefined,
    ]);
    if (/^role:slave/m.test(info)) {
      // A connection that only reads gets no READONLY, which is what sends the others to the new master: see "a former
      // master that stays connected" in failover.test.ts.
      redis.disconnect(true);
      throw new Error('It has become a replica');
    }
    return safeguardsOf({ info, config: new Map(pairsOf(pairs)), confirmsSync: confirmsSync && !this.#neverSyncs });
  }

  async #isOnDisk(): Promise<boolean> {
    return (await this.#afterMarker('WAITAOF', 1, 0, waitMs.disk)) > 0;
  }

  /** These commands cover only what preceded this connection's last write, hence the marker. Returns the count. */
  async #afterMarker(command: 'WAIT' | 'WAITAOF', ...args: number[]): Promise<number> {
    const wait = this.redis.pipeline().set(hubKeys.diskMarker, 1).call(command, args);
    const [, answer] = await replies<[string, number | [number, number]]>(wait);
    return typeof answer === 'number' ? answer : answer[0];
  }
}
