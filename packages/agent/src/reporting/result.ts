import { sameRecord, scrubSecretValues, type JsonObject } from '@flotilla/core';
import {
  succeeding,
  workGenerationOf,
  type ObjectRecord,
  type Observation,
  type Outcome,
  type ReconcileResult,
  type ReleasedWork,
  type Report,
} from '@flotilla/store';
import { retryDelay } from './backoff.ts';

const longestMessage = 2000;

/** Turning on a feature gate causes no watch event, so an object with dropped fields is polled. */
const droppedRecheckMs = 30_000;

const suspended = 'Suspended';

/** The outcome of a suspended Work that has something to write or to remove. */
export function suspendedOutcome(verb: 'created' | 'updated' | 'removed', observed?: Observation): Outcome {
  return { state: 'Waiting', reason: suspended, message: `It is suspended, so it is not ${verb} yet`, observed };
}

export interface ReconcileEnd {
  work: ReleasedWork | undefined;
  /** Undefined if there was nothing to do. */
  outcome: Outcome | undefined;
  live?: JsonObject | null;
  lastReport?: Report;
  conflicts: number;
  repaired?: boolean;
  /** After a failure, the minimum delay before the next try. Otherwise the maximum. */
  requeueAfterMs?: number;
}

/** Whether the report, if there is one, says what the last one said. */
export function isReported(report: Report | undefined, last: Report | undefined): boolean {
  const content = ({ workId, generation, state, reason, message, observed }: Report) => ({
    workId,
    generation,
    state,
    reason,
    message,
    observed,
  });
  return !report || (last !== undefined && sameRecord(content(report), content(last)));
}

/** Turns the end of a reconcile into the record to save, the report for the hub, and when to requeue the key. */
export function resultOf(
  { work, outcome, live, lastReport, conflicts, repaired, requeueAfterMs }: ReconcileEnd,
  record: ObjectRecord,
  now: number,
  random: number,
): ReconcileResult {
  if (!outcome) return { record: undefined };
  const { state, reason, observed } = outcome;
  const content = work && {
    state,
    reason,
    message: scrubSecretValues(outcome.message, work.manifest, live).slice(0, longestMessage),
    observed,
    workId: work.id,
    generation: work.generation,
  };
  // A placeholder has generation 0. A report on it would replace the last one on the real Work.
  const report =
    work?.generation && content
      ? succeeding(lastReport, { ...content, at: now, conflicts, repaired }, work)
      : undefined;

  const workGeneration = work ? workGenerationOf(work) : '';
  const finished = content && { workGeneration, outcome: { state, reason, message: content.message } };
  if (state === 'Removed' && record.unconfirmedCreates) {
    const { unconfirmedCreates } = record;
    return {
      report,
      record: { unconfirmedCreates, removed: true, finished },
      requeueAfterMs: Math.min(1000 + (now - unconfirmedCreates.lastAt) / 20, 60_000),
    };
  }
  if (state === 'Removed' || state === 'Left') return { report, record: finished && { finished } };

  const failed = state === 'Failed';
  const { failures } = record;
  const count = failures?.workGeneration === workGeneration && failures.failed === failed ? failures.count + 1 : 1;
  // Only a new generation of the Work ends a suspension, so a retry is useless.
  const backoff = reason === suspended ? undefined : retryDelay(state, count, random);
  if (backoff === undefined) {
    const lacksFields = observed?.notKept?.some(({ how }) => how === 'Dropped');
    return {
      report,
      record: { ...record, failures: undefined },
      requeueAfterMs: lacksFields ? Math.min(requeueAfterMs ?? Infinity, droppedRecheckMs) : requeueAfterMs,
    };
  }
  const delay = Math.max(backoff, requeueAfterMs ?? 0);
  // A watch event may end a wait early. It does not shorten the backoff after a refusal or a 429.
  const notBefore = failed || reason === 'Throttled' ? now + delay : 0;
  return {
    report,
    record: { ...record, failures: { workGeneration, failed, count, notBefore } },
    requeueAfterMs: delay,
  };
}
