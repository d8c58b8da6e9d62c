import type { JsonObject } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';
import { MemberError, type MemberConnection, type Request } from '../member/connection.ts';
import { leavesDoubt } from './errors.ts';

/** How long a create whose result was never seen is expected to be able to arrive. */
const createDoubtMs = 24 * 3600_000;

/**
 * Sends the writes for one object, and keeps its record true. Each write is noted as unconfirmed before it is sent, so
 * that whoever comes after a crash or a freeze knows that it may yet arrive.
 */
export class Attempts {
  record: ObjectRecord;
  #noted: string | undefined;

  constructor(
    record: ObjectRecord,
    private readonly connection: MemberConnection,
    private readonly note: (record: ObjectRecord) => Promise<void>,
  ) {
    const expired = Date.now() - (record.unconfirmedCreates?.lastAt ?? Infinity) > createDoubtMs;
    this.record = expired ? { ...record, unconfirmedCreates: undefined, removed: undefined } : record;
  }

  /** @param createFor The Work's ID, if the request is a create. */
  async send(request: Request, createFor?: string): Promise<JsonObject> {
    const inDoubt: ObjectRecord = { ...this.record, unconfirmedWrite: true };
    if (createFor) {
      const workIds = [...new Set([...(this.record.unconfirmedCreates?.workIds ?? []), createFor])];
      inDoubt.unconfirmedCreates = { lastAt: Date.now(), workIds };
    }
    // After a conflict the earlier note still stands, and a rival writer gets less time to get in again.
    if (this.#noted !== (createFor ?? '')) await this.note(inDoubt);
    this.#noted = createFor ?? '';
    try {
      return await this.connection.send(request);
    } catch (error) {
      if (!(error instanceof MemberError) || leavesDoubt(error)) this.record = inDoubt;
      throw error;
    }
  }
}
