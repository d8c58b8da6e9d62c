import { sameJson, type JsonObject, type Resource } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';
import { MemberError, type Requester, type Request } from '../member/connection.ts';
import { leavesDoubt } from './errors.ts';

/** How long a create whose result was never seen is expected to be able to arrive. */
const createDoubtMs = 24 * 3600_000;

const mostAttempted = 5;

/**
 * Sends the writes for one object, and keeps its record true. Each write is noted as unconfirmed before it is sent, so
 * that whoever comes after a crash or a freeze knows that it may yet arrive.
 */
export class Attempts {
  record: ObjectRecord;
  /** The `Warning` headers of the reply to the last write. */
  warnings: string[] = [];
  #noted: object | undefined;

  constructor(
    record: ObjectRecord,
    private readonly connection: Requester,
    private readonly note: (record: ObjectRecord) => Promise<void>,
  ) {
    const expired = Date.now() - (record.unconfirmedCreates?.lastAt ?? Infinity) > createDoubtMs;
    this.record = expired ? { ...record, unconfirmedCreates: undefined, removed: undefined } : record;
  }

  get anySent(): boolean {
    return this.#noted !== undefined;
  }

  /**
   * @param write.manifest What it is to bring about.
   * @param write.createFor The Work's ID, if it is a create.
   */
  async send(
    request: Request,
    { manifest, createFor }: { manifest?: Resource; createFor?: string } = {},
  ): Promise<JsonObject> {
    const { attempted = [] } = this.record;
    const inDoubt: ObjectRecord = { ...this.record, unconfirmedWrite: true };
    // A create needs none: with no record of what was applied, the member's own account of that is used.
    if (manifest && !createFor)
      inDoubt.attempted = [...attempted.filter((other) => !sameJson(other, manifest)), manifest].slice(-mostAttempted);
    if (createFor) {
      const workIds = [...new Set([...(this.record.unconfirmedCreates?.workIds ?? []), createFor])];
      inDoubt.unconfirmedCreates = { lastAt: Date.now(), workIds };
    }
    // After a conflict the earlier note still stands, and a rival writer gets less time to get in again.
    if (!sameJson(this.#noted, { manifest, createFor })) await this.note(inDoubt);
    this.#noted = { manifest, createFor };
    try {
      return await this.connection.send({ ...request, onWarnings: (headers) => (this.warnings = headers) });
    } catch (error) {
      if (!(error instanceof MemberError) || leavesDoubt(error)) this.record = inDoubt;
      throw error;
    }
  }
}
