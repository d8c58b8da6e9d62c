import { refOfKey, scrubSecretValues, sleep, type JsonObject, type ObjectKey } from '@flotilla/core';
import {
  stampOf,
  type AgentSide,
  type Conclusion,
  type ObjectRecord,
  type Outcome,
  type ReleasedWork,
} from '@flotilla/store';
import { MemberError } from '../member/connection.ts';
import { readObject, type Member } from '../member/member.ts';
import { removeLateCreate, removeObject } from '../removal/remove.ts';
import { applyWork } from './apply.ts';
import { Attempts } from './attempts.ts';
import { conflictPause, retryDelay } from './backoff.ts';
import { Containers } from './containers.ts';
import { classify } from './errors.ts';
import { Namespaces } from './namespaces.ts';
import type { Step, StepResult } from './step.ts';

const mostReads = 6;
const longestMessage = 2000;

const contested: Outcome = {
  state: 'Retrying',
  reason: 'Conflict',
  message: 'Another writer keeps changing the object',
};

/** How one try at a key ended. */
interface Ending {
  work: ReleasedWork | undefined;
  /** Nothing if there was nothing to do. */
  outcome: Outcome | undefined;
  conflicts: number;
  retryAfterMs?: number;
}

/** Brings one member's objects in line with their Works. All that writes to a member's objects goes through here. */
export class Executor {
  readonly #namespaces;
  readonly #containers = new Containers();

  constructor(
    private readonly member: Member,
    private readonly side: AgentSide,
  ) {
    this.#namespaces = new Namespaces(member);
  }

  /** One try at a key, which must not overlap with another at the same key. Saves and returns how it ended. */
  async reconcile(key: ObjectKey): Promise<Conclusion> {
    const { work, record } = await this.side.load(key);
    const attempts = new Attempts(record, this.member.connection, (noted) => this.side.noteAttempt(key, noted));
    const ending = await this.#try(key, work, attempts);
    const conclusion = conclude(ending, attempts.record, record.setbacks);
    await this.side.conclude(key, ending.work, conclusion);
    return conclusion;
  }

  async #try(key: ObjectKey, first: ReleasedWork | undefined, attempts: Attempts): Promise<Ending> {
    const shared = {
      member: this.member,
      namespaces: this.#namespaces,
      containers: this.#containers,
      ref: refOfKey(key),
      attempts,
    };
    let work = first;
    let live: JsonObject | null | undefined;
    let conflicts = 0;
    try {
      for (let reads = 0; ; reads++) {
        const result = await takeStep({ ...shared, live }, work);
        if (result?.state !== 'Read') return { work, outcome: result, conflicts };
        if (result.conflict) conflicts++;
        if (reads === mostReads) return { work, outcome: contested, conflicts };
        if (conflicts > 1) await sleep(conflictPause(conflicts, Math.random()));
        // The object first, then the Work. A write that passes the fence then carries a Work no older than the object.
        live = await readObject(this.member, result.path);
        ({ work } = await this.side.load(key));
      }
    } catch (error) {
      if (!(error instanceof MemberError)) throw error;
      return { work, outcome: classify(error), conflicts, retryAfterMs: error.details.retryAfterMs };
    }
  }
}

/** A Work that is merely absent deletes nothing. */
async function takeStep(step: Step, work: ReleasedWork | undefined): Promise<StepResult | undefined> {
  const { finished } = step.attempts.record;
  if (work && finished?.stamp === stampOf(work)) return finished.outcome;
  if (work) return work.tombstone ? removeObject(step, work.tombstone) : applyWork(step, work);
  return step.attempts.record.removed ? removeLateCreate(step) : undefined;
}

function conclude(
  { work, outcome, conflicts, retryAfterMs = 0 }: Ending,
  record: ObjectRecord,
  earlier: ObjectRecord['setbacks'],
): Conclusion {
  if (!outcome) return { record: undefined };
  const now = Date.now();
  const report = work && {
    ...outcome,
    message: scrubSecretValues(outcome.message, work.manifest).slice(0, longestMessage),
    workId: work.id,
    generation: work.generation,
    at: now,
    conflicts,
  };

  const finished = work && { stamp: stampOf(work), outcome: { ...outcome, message: report?.message ?? '' } };
  if (outcome.state === 'Removed' && record.unconfirmedCreates) {
    const { unconfirmedCreates } = record;
    const againInMs = Math.min(1000 + (now - unconfirmedCreates.lastAt) / 20, 60_000);
    return { report, record: { unconfirmedCreates, removed: true, finished }, againInMs };
  }
  if (outcome.state === 'Removed' || outcome.state === 'Left') return { report, record: finished && { finished } };

  const stamp = work ? stampOf(work) : '';
  const count = earlier?.stamp === stamp ? earlier.count + 1 : 1;
  const delay = retryDelay(outcome.state, count, Math.random());
  if (delay === undefined) return { report, record: { ...record, setbacks: undefined } };
  return { report, record: { ...record, setbacks: { stamp, count } }, againInMs: Math.max(delay, retryAfterMs) };
}
