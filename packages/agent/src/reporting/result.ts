import { hash } from 'node:crypto';
import { scrubSecretValues, stringifyJson, type JsonObject } from '@flotilla/core';
import {
  workGenerationOf,
  type ObjectRecord,
  type Observation,
  type Outcome,
  type ReconcileResult,
  type ReleasedWork,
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
  conflicts: number;
  repaired?: boolean;
  /** After a failure, the minimum delay before the next try. Otherwise the maximum. */
  requeueAfterMs?: number;
}

/** Turns the end of a reconcile into the record to save, the report for the hub, and when to requeue the key. */
export function resultOf(
  { work, outcome, live, conflicts, repaired, requeueAfterMs }: ReconcileEnd,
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
  const report = content && { ...content, at: now, conflicts, repaired };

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

  const reported = hash('sha1', stringifyJson(content ?? null), 'base64');
  const failed = state === 'Failed';
  const { failures } = record;
  const count = failures?.workGeneration === workGeneration && failures.failed === failed ? failures.count + 1 : 1;
  // Only a new generation of the Work ends a suspension, so a retry is useless.
  const backoff = reason === suspended ? undefined : retryDelay(state, count, random);
  if (backoff === undefined) {
    const lacksFields = observed?.notKept?.some(({ how }) => how === 'Dropped');
    return {
      report,
      record: { ...record, reported, failures: undefined },
      requeueAfterMs: lacksFields ? Math.min(requeueAfterMs ?? Infinity, droppedRecheckMs) : requeueAfterMs,
    };
  }
  const delay = Math.max(backoff, requeueAfterMs ?? 0);
  // A watch event may end a wait early. It does not shorten the backoff after a refusal or a 429.
  const notBefore = failed || reason === 'Throttled' ? now + delay : 0;
  return {
    report,
    record: { ...record, reported, failures: { workGeneration, failed, count, notBefore } },
    requeueAfterMs: delay,
  };
}
