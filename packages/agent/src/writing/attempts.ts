import { listAt, sameJson, stringAt, type JsonObject, type Resource } from '@flotilla/core';
import type { ObjectRecord } from '@flotilla/store';
import type { FencedRequest } from '../fencing/fence.ts';
import { hasStatus, isMissingRight, MemberError, type Requester } from '../member/connection.ts';
import { mayStillBeApplied } from './errors.ts';

/** How long a create with no reply is assumed to be able to reach the member. */
const lateCreateWindowMs = 24 * 3600_000;

const mostAttempted = 5;

/** A single conflict is usually a status write that the watch had not delivered yet. */
const conflictsWhenContended = 2;

const stale = () => new MemberError('The object has changed since it was read', 409);

/** Whether a JSON Patch `test` failed. An invalid object or a webhook also gives 422, but with a name or causes. */
function isFailedTest(error: unknown): boolean {
  return (
    hasStatus(error, 422) &&
    !error.message.includes('denied the request') &&
    !stringAt(error.details.body, 'details', 'name') &&
    listAt(error.details.body, 'details', 'causes').length === 0
  );
}

/**
 * Sends the writes for one object, and keeps its record up to date. Each write is recorded as unconfirmed before it is
 * sent, so that the next agent after a crash or a freeze knows that the write may still arrive.
 */
export class Attempts {
  record: ObjectRecord;
  /** The `Warning` headers of the reply to the last write. */
  warnings: string[] = [];
  /** Set if the member has refused a write fenced by label, to the member's message. */
  labelFenceRefusal: string | undefined;
  #conflicts = 0;
  #recorded: object | undefined;

  constructor(
    record: ObjectRecord,
    private readonly connection: Requester,
    private readonly saveRecord: (record: ObjectRecord) => Promise<void>,
  ) {
    const expired = Date.now() - (record.unconfirmedCreates?.lastAt ?? Infinity) > lateCreateWindowMs;
    this.record = expired ? { ...record, unconfirmedCreates: undefined, removed: undefined } : record;
  }

  get anySent(): boolean {
    return this.#recorded !== undefined;
  }

  /** The object's version keeps changing, so writes are now fenced by the attempt label. */
  get isContended(): boolean {
    return this.#conflicts >= conflictsWhenContended && this.labelFenceRefusal === undefined;
  }

  /**
   * Throws a 409 if the fence, in either form, refuses the write.
   * @param write.manifest The manifest that the write applies.
   * @param write.createFor The Work's ID, if the write is a create.
   */
  async send(
    request: FencedRequest,
    { manifest, createFor }: { manifest?: Resource; createFor?: string } = {},
  ): Promise<JsonObject> {
    const { attempted = [] } = this.record;
    const unconfirmed: ObjectRecord = { ...this.record, unconfirmedWrite: true };
    // A create's manifest is not recorded: with no `applied` in the record, the member's `managedFields` are used.
    const others = attempted.filter((other) => !sameJson(other, manifest));
    if (manifest && !createFor) unconfirmed.attempted = [...others, manifest].slice(-mostAttempted);
    if (createFor) {
      const workIds = [...new Set([...(this.record.unconfirmedCreates?.workIds ?? []), createFor])];
      unconfirmed.unconfirmedCreates = { lastAt: Date.now(), workIds };
    }
    // After a conflict the earlier record still holds. Skipping Redis gives the other writer less time to win again.
    if (!sameJson(this.#recorded, { manifest, createFor })) await this.saveRecord(unconfirmed);
    this.#recorded = { manifest, createFor };
    try {
      return await this.#sendInBestForm(request);
    } catch (error) {
      if (!(error instanceof MemberError) || mayStillBeApplied(error)) this.record = unconfirmed;
      throw error;
    }
  }

  async #sendInBestForm({ byLabel, ...byVersion }: FencedRequest): Promise<JsonObject> {
    const request = (this.isContended && byLabel?.(this.connection.isDryRun)) || byVersion;
    const isByLabel = request !== byVersion || request.operations !== undefined;
    try {
      const answer = await this.connection.send({ ...request, onWarnings: (headers) => (this.warnings = headers) });
      if (request.query?.labelSelector && listAt(answer, 'items').length === 0) throw stale();
      return answer;
    } catch (error) {
      if (byLabel && hasStatus(error, 409)) this.#conflicts++;
      if (isByLabel && isFailedTest(error)) throw stale();
      // The account may not delete collections, the patch is too large, or an aggregated server lacks the verb.
      if (request === byVersion || !(isMissingRight(error) || hasStatus(error, 405, 413, 415))) throw error;
      this.labelFenceRefusal = error.message;
      throw stale();
    }
  }
}
