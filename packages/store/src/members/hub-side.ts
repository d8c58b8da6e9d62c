import { pollFor, type KindInfo, type ObjectKey } from '@flotilla/core';
import type { Redis } from 'ioredis';
import { v4 as uuid } from 'uuid';
import { Codec } from '../codec.ts';
import { formatAddress, hubKeys, memberKeys, type MemberAddress } from '../layout.ts';
import { replies } from '../redis/connect.ts';
import { stampOf } from './messages.ts';
import type { Answer, Heartbeat, MemberConfig, Question, QuestionType, ReleasedWork, Report } from './messages.ts';
import { MemberQueue, requeueAfterMs } from './queue.ts';
import { clearReports } from './scripts/clear-reports.ts';
import { dispatch } from './scripts/dispatch.ts';

/** What a cluster's keys hold: the latest dispatch, and the stamp of each released Work. */
export interface Dispatched {
  id: string;
  stamps: Map<ObjectKey, string>;
}

export interface ReportBatch {
  reports: { key: ObjectKey; report: Report }[];
  /** More are waiting. */
  more: boolean;
  /** Call it once the reports are folded in. */
  clear(): Promise<void>;
}

const reportsPerBatch = 1000;

/** The hub's end of one cluster's keys. */
export class HubSide {
  readonly #keys;
  readonly #queue;
  readonly #codec;
  #reportCursor = '0';

  constructor(
    private readonly redis: Redis,
    private readonly hubCodec: Codec,
    private readonly member: MemberAddress & { dataKey: string },
  ) {
    this.#keys = memberKeys(member);
    this.#queue = new MemberQueue(redis, this.#keys.prefix);
    this.#codec = new Codec(member.dataKey);
  }

  /** Makes the cluster known to agents, or gives them new settings. */
  async configure(config: MemberConfig): Promise<void> {
    await this.redis.sadd(hubKeys.members, formatAddress(this.member));
    const key = this.hubCodec.seal({ dataKey: this.member.dataKey });
    await this.redis.hset(this.#keys.config, { key, settings: this.#codec.seal(config) });
  }

  async dispatched(): Promise<Dispatched> {
    const read = this.redis.multi().get(this.#keys.dispatch).hgetall(this.#keys.stamps);
    const [id, stamps] = await replies<[string | null, Record<string, string>]>(read);
    return { id: id ?? '', stamps: new Map(Object.entries(stamps)) };
  }

  /**
   * Writes these Works, drops those given as `undefined`, queues their keys, and brings `known` up to date.
   * Gives false, having done nothing, if `known` was stale.
   */
  async dispatch(
    known: Dispatched,
    works: readonly (readonly [ObjectKey, ReleasedWork | undefined])[],
  ): Promise<boolean> {
    const { config, dispatch: latest, works: hash, stamps, due } = this.#keys;
    const id = uuid();
    const entries = works.flatMap(([key, work]) =>
      work ? [key, stampOf(work), this.#codec.seal(work)] : [key, '', ''],
    );
    if (!(await dispatch(this.redis, [config, latest, hash, stamps, due], [known.id, id, requeueAfterMs, ...entries])))
      return false;

    known.id = id;
    for (const [key, work] of works) {
      if (work) known.stamps.set(key, stampOf(work));
      else known.stamps.delete(key);
    }
    await this.#queue.addKeys(works.map(([key]) => key));
    return true;
  }

  async reports(): Promise<ReportBatch> {
    const [cursor, pairs] = await this.redis.hscan(this.#keys.reports, this.#reportCursor, 'COUNT', reportsPerBatch);
    // A pass that began midway has not seen what arrived behind it.
    const more = cursor !== '0' || this.#reportCursor !== '0';
    this.#reportCursor = cursor;
    const reports = pairs.flatMap((key, at) =>
      at % 2 === 0 ? { key, report: this.#codec.decode<Report>(pairs[at + 1] ?? '') } : [],
    );
    const clear = async () => {
      if (pairs.length > 0) await clearReports(this.redis, [this.#keys.reports], pairs);
    };
    return { reports, more, clear };
  }

  /** Nothing if no agent has been heard from lately. */
  async heartbeat(): Promise<Heartbeat | undefined> {
    return this.#read<Heartbeat>(this.#keys.heartbeat);
  }

  async kinds(): Promise<{ hash: string; kinds: KindInfo[] } | undefined> {
    return this.#read(this.#keys.kinds);
  }

  /** Nothing if no agent answers in time. An unanswered question expires, so it is not acted on later. */
  async ask<T extends QuestionType>(question: Question<T>, timeoutMs: number): Promise<Answer<T> | undefined> {
    const id = uuid();
    await this.redis.set(this.#keys.question(id), this.#codec.seal(question), 'PX', timeoutMs);
    await this.#queue.addQuestion(id);
    return pollFor(() => this.#read<Answer<T>>(this.#keys.answer(id)), timeoutMs);
  }

  close(): Promise<void> {
    return this.#queue.close();
  }

  async #read<T extends object>(key: string): Promise<T | undefined> {
    const text = await this.redis.get(key);
    return text === null ? undefined : this.#codec.decode<T>(text);
  }
}
