import { auditRetention, outcomes, parseAuditRecord, type AuditRecord, type Outcome } from './audit-log.ts';

/** A record is forgotten once it is older than `keepMs` and the newer ones of its outcome fill `keepCharacters`. */
const keepMs = 600_000;
const keepCharacters = 2 ** 20;

interface Queue {
  records: { text: string; version: number; seenAt: number }[];
  characters: number;
}

/** The audit records of the latest commits that a hub has seen. They are only for a Redis that loses those commits. */
export class AuditTail {
  readonly #queues: Record<Outcome, Queue> = {
    done: { records: [], characters: 0 },
    refused: { records: [], characters: 0 },
  };
  #forgottenUpTo = 0;

  add(records: readonly AuditRecord[], now: number): void {
    for (const record of records) {
      const [queue, text] = [this.#queues[record.entry.outcome], JSON.stringify(record)];
      queue.records.push({ text, version: record.version, seenAt: now });
      queue.characters += text.length;
      // Redis has dropped that record too, so no write-back needs it.
      if (queue.records.length > auditRetention[record.entry.outcome]) this.#dropOldest(queue);
    }
  }

  trim(now: number): void {
    for (const outcome of outcomes) {
      const queue = this.#queues[outcome];
      for (let oldest; queue.characters > keepCharacters && (oldest = queue.records[0]); this.#dropOldest(queue)) {
        if (now - oldest.seenAt < keepMs) break;
        if (outcome === 'done') this.#forgottenUpTo = oldest.version;
      }
    }
  }

  /** Whether the tail still has the record of every change that it was given after this version. */
  reachesBackTo(version: number): boolean {
    return version >= this.#forgottenUpTo;
  }

  all(): AuditRecord[] {
    return outcomes.flatMap((outcome) => this.#queues[outcome].records.map(({ text }) => parseAuditRecord(text)));
  }

  #dropOldest(queue: Queue): void {
    queue.characters -= queue.records.shift()?.text.length ?? 0;
  }
}
