import type { AuditEntry } from '@flotilla/core';
import type { ChainableCommander, Redis } from 'ioredis';
import { hubKeys } from '../layout.ts';
import { chunks } from '../redis/pipelines.ts';

export type Outcome = AuditEntry['outcome'];

/** An entry of the audit log, with the catalog's version at which it was made. */
export interface AuditRecord {
  entry: AuditEntry;
  version: number;
}

/** Refusals have room of their own, so that a token which may change nothing cannot push changes out of the log. */
export const auditRetention: Record<Outcome, number> = { done: 10_000, refused: 1000 };

export const outcomes: readonly Outcome[] = ['done', 'refused'];

const pageSize = 200;

export const parseAuditRecord = (text: string) => JSON.parse(text) as AuditRecord;

/** Adds records to the log and drops the oldest. A record that the log already has is not added twice. */
export function appendAudit(transaction: ChainableCommander, records: readonly AuditRecord[]): void {
  for (const outcome of outcomes) {
    const own = records.filter(({ entry }) => entry.outcome === outcome);
    const key = hubKeys.audit(outcome);
    for (const chunk of chunks(own))
      transaction.zadd(key, ...chunk.flatMap(({ entry, version }) => [version, JSON.stringify({ entry, version })]));
    if (own.length > 0) transaction.zremrangebyrank(key, 0, -auditRetention[outcome] - 1);
  }
}

/** Reads the audit log from Redis. Only a commit of the catalog writes it. */
export class AuditLog {
  constructor(private readonly redis: Redis) {}

  async isEmpty(): Promise<boolean> {
    return (await this.redis.exists(outcomes.map(hubKeys.audit))) === 0;
  }

  /** The records of one outcome up to a version, newest first. A page is read only once the one before is used up. */
  async *newestFirst(outcome: Outcome, upTo = Number.MAX_SAFE_INTEGER): AsyncGenerator<AuditRecord, undefined> {
    // Pages overlap, because two records can share a version after the store has gone back in time.
    for (let previous = new Set<string>(); ;) {
      const page = await this.redis.zrevrangebyscore(hubKeys.audit(outcome), upTo, '-inf', 'LIMIT', 0, pageSize);
      const records = page.filter((text) => !previous.has(text)).map(parseAuditRecord);
      yield* records;
      const last = records.at(-1);
      if (!last || page.length < pageSize) return undefined;
      [upTo, previous] = [last.version, new Set(page)];
    }
  }
}
