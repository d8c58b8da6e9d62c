import type { KindInfo, ObjectKey } from '@flotilla/core';
import type { Redis } from 'ioredis';
import { v4 as uuid } from 'uuid';
import { Codec } from '../codec.ts';
import { memberKeys, type MemberAddress } from '../layout.ts';
import { stampOf } from './messages.ts';
import type { Answer, Heartbeat, MemberConfig, ObjectRecord, Question, ReleasedWork, Report } from './messages.ts';
import { MemberQueue, requeueAfterMs, type Consumer, type ConsumerOptions } from './queue.ts';
import { conclude } from './scripts/conclude.ts';
import { holdLease } from './scripts/hold-lease.ts';
import { noteAttempt } from './scripts/note-attempt.ts';
import { releaseLease } from './scripts/release-lease.ts';
import { takeDue } from './scripts/take-due.ts';

export const leaseMs = 8000;
const heartbeatLifeMs = 15_000;
const answerLifeMs = 60_000;
const duePerBatch = 1000;

export class LeaseLost extends Error {
  constructor() {
    super('The lease on this cluster has ended: another agent has taken over, or the cluster has left');
  }
}

export interface Conclusion {
  /** Nothing forgets the object. */
  record: ObjectRecord | undefined;
  report?: Report;
  /** Nothing settles the key. */
  againInMs?: number;
}

export interface AgentConnections {
  commands: Redis;
  workers: Redis;
}

/** An agent's end of one cluster's keys, for as long as it holds the cluster's lease. */
export class AgentSide {
  readonly #keys;
  readonly #queue;

  private constructor(
    private readonly redis: AgentConnections,
    private readonly codec: Codec,
    private readonly holder: string,
    address: MemberAddress,
  ) {
    this.#keys = memberKeys(address);
    this.#queue = new MemberQueue(redis.commands, this.#keys.prefix);
  }

  /** Nothing if another agent holds the lease. An agent that restarts under its old ID takes its lease back at once. */
  static async acquire(
    redis: AgentConnections,
    hubCodec: Codec,
    address: MemberAddress,
    agentId: string,
  ): Promise<AgentSide | undefined> {
    const { config, lease } = memberKeys(address);
    const wrappedKey = await redis.commands.hget(config, 'key');
    if (wrappedKey === null) return undefined;
    const { dataKey } = hubCodec.decode<{ dataKey: string }>(wrappedKey);
    const holder = `${agentId} ${uuid()}`;
    const held = await holdLease(redis.commands, [config, lease], [holder, leaseMs, `${agentId} `]);
    return held ? new AgentSide(redis, new Codec(dataKey), holder, address) : undefined;
  }

  /** Renews the lease and reads the cluster's settings. */
  async renew(): Promise<MemberConfig> {
    const [held, settings] = await Promise.all([
      holdLease(this.redis.commands, [this.#keys.config, this.#keys.lease], [this.holder, leaseMs, '']),
      this.redis.commands.hget(this.#keys.config, 'settings'),
    ]);
    if (!held || settings === null) throw new LeaseLost();
    return this.codec.decode(settings);
  }

  async release(): Promise<void> {
    await this.#queue.close();
    await releaseLease(this.redis.commands, [this.#keys.lease], [this.holder]);
  }

  consume(options: ConsumerOptions): Consumer {
    return this.#queue.consume(this.redis.workers, options);
  }

  async load(key: ObjectKey): Promise<{ work?: ReleasedWork; record: ObjectRecord; isDue: boolean }> {
    const { commands } = this.redis;
    const { records, works, due } = this.#keys;
    const [record, work, dueAt] = await Promise.all([
      commands.hget(records, key),
      commands.hget(works, key),
      commands.zscore(due, key),
    ]);
    return {
      record: record ? this.codec.decode(record) : {},
      work: work ? this.codec.decode(work) : undefined,
      isDue: dueAt !== null,
    };
  }

  async noteAttempt(key: ObjectKey, record: ObjectRecord): Promise<void> {
    const keys = [this.#keys.lease, this.#keys.records];
    if (!(await noteAttempt(this.redis.commands, keys, [this.holder, key, this.#encode(record)])))
      throw new LeaseLost();
  }

  async conclude(
    key: ObjectKey,
    work: ReleasedWork | undefined,
    { record, report, againInMs }: Conclusion,
  ): Promise<void> {
    const { lease, records, reports, stamps, due } = this.#keys;
    const texts = [
      record ? this.#encode(record) : '',
      report ? this.codec.encode(report, report.observed?.drift !== undefined) : '',
    ];
    const args = [
      this.holder,
      key,
      work ? stampOf(work) : '',
      ...texts,
      againInMs === undefined ? '' : Math.round(againInMs),
    ];
    if (!(await conclude(this.redis.commands, [lease, records, reports, stamps, due], args))) throw new LeaseLost();
  }

  /** Needs no lease: a key that is queued without cause changes nothing. */
  enqueue(keys: readonly ObjectKey[]): Promise<void> {
    return this.#queue.addKeys(keys);
  }

  async enqueueDue(): Promise<void> {
    let keys;
    do {
      keys = await takeDue(this.redis.commands, [this.#keys.due], [requeueAfterMs, duePerBatch]);
      await this.enqueue(keys);
    } while (keys.length === duePerBatch);
  }

  /** Queues every key without waiting out its backoff, the unsettled ones first. */
  async enqueueAll(): Promise<void> {
    await this.enqueue(await this.redis.commands.zrange(this.#keys.due, 0, '-1'));
    await this.enqueue(await this.redis.commands.hkeys(this.#keys.stamps));
  }

  async beat(heartbeat: Heartbeat, announce: boolean): Promise<void> {
    await this.redis.commands.set(this.#keys.heartbeat, this.codec.plain(heartbeat), 'PX', heartbeatLifeMs);
    if (announce) await this.redis.commands.publish(this.#keys.reports, '');
  }

  async publishKinds(hash: string, kinds: KindInfo[]): Promise<void> {
    await this.redis.commands.set(this.#keys.kinds, this.codec.plain({ hash, kinds }));
  }

  /** Answers a question at most once, and not after its deadline. */
  async answer(id: string, reply: (question: Question) => Promise<Answer>): Promise<void> {
    const text = await this.redis.commands.getdel(this.#keys.question(id));
    if (text === null) return;
    const answer = await reply(this.codec.decode(text));
    await this.redis.commands.set(this.#keys.answer(id), this.codec.seal(answer), 'PX', answerLifeMs);
  }

  /** Sealed if it holds a manifest, or a value from one. */
  #encode(record: ObjectRecord): string {
    return this.codec.encode(record, Boolean(record.applied ?? record.attempted ?? record.repairs));
  }
}
