import { grouped } from '@flotilla/core';
import type { Redis } from 'ioredis';
import { eventKeys } from '../layout.ts';
import { chunks, replies } from '../redis/pipelines.ts';
import { groupOfTemplate, type EventChange, type Occurrence, type TemplateEvent } from './event.ts';
import { foldEvents } from './fold.ts';
import { expiryOf, firstVersion, putGroups, replaceEvents, versionAt } from './writes.ts';

const groupsPerBatch = 200;

/** How long the log keeps a change, so that a watch can resume. */
const loggedMs = 60_000;

export const parseGroup = (text: string | null | undefined) => JSON.parse(text ?? '[]') as TemplateEvent[];

/** Writes Events to Redis in batches, outside the catalog's commits. Nothing waits for them to be durable. */
export class EventWriter {
  readonly #pending: Occurrence[] = [];
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(private readonly redis: Redis) {}

  /** Keeps an occurrence for the next `flush`. */
  add(occurrence: Occurrence): void {
    this.#pending.push(occurrence);
  }

  /** Resolves once all that was added is in Redis. What fails is dropped, since a second try might count it twice. */
  flush(): Promise<void> {
    return this.#inTurn(async () => {
      const groups = [...grouped(this.#pending.splice(0), ({ template }) => groupOfTemplate(template))];
      for (const batch of chunks(groups, groupsPerBatch)) await this.#fold(new Map(batch), Date.now());
    });
  }

  /** Deletes expired Events, and the changes that watches no longer need. */
  async expire(now: number): Promise<void> {
    await this.redis.xtrim(eventKeys.log, 'MINID', versionAt(now - loggedMs));
    const due = await this.redis.zrangebyscore(eventKeys.expiries, '-inf', now);
    for (const batch of chunks(due, groupsPerBatch))
      await this.#inTurn(() => this.#fold(new Map(batch.map((group) => [group, []])), now));
  }

  /** @param events A backup's Events, oldest first. */
  replaceAll(events: readonly TemplateEvent[]): Promise<void> {
    return this.#inTurn(async () => {
      const transaction = this.redis.multi();
      replaceEvents(transaction, events, Date.now());
      await replies(transaction);
    });
  }

  #inTurn(write: () => Promise<void>): Promise<void> {
    const written = this.#lastWrite.then(write);
    this.#lastWrite = written.catch(() => {});
    return written;
  }

  /** Starts again if another hub writes in between, as a former leader may. */
  async #fold(batch: Map<string, Occurrence[]>, now: number): Promise<void> {
    const { version: versionKey, groups, names, expiries, log } = eventKeys;
    const read = this.redis
      .pipeline()
      .get(versionKey)
      .hmget(groups, ...batch.keys());
    const [found, texts] = await replies<[string | null, (string | null)[]]>(read);
    const parent = Number(found ?? firstVersion);

    let version = Math.max(parent, versionAt(now));
    const changes: EventChange[] = [];
    const writes = [...batch].flatMap(([group, occurrences], at) => {
      const { events, changes: own } = foldEvents(parseGroup(texts[at]), occurrences, now, version);
      version += own.length;
      changes.push(...own);
      return events.length > 0 ? [group, JSON.stringify(events), expiryOf(events)] : [group, '', 0];
    });
    if (changes.length === 0) return;
    const args = [parent, version, JSON.stringify(changes), ...writes];
    if (!(await putGroups(this.redis, [versionKey, groups, names, expiries, log], args))) await this.#fold(batch, now);
  }
}
