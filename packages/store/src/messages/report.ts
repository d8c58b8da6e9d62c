import { whyHealthIsUnreliable, type Drift, type Health, type JsonObject, type NotKept } from '@flotilla/core';
import type { ReleasedWork } from './released-work.ts';

/** The rule that gave a verdict. */
export type HealthSource = 'BuiltIn' | 'Conventions' | 'Shipped' | 'ApplyPolicy' | `HealthRule/${string}`;

export interface Outcome {
  state: 'Applied' | 'Failed' | 'Retrying' | 'Waiting' | 'Removed' | 'Left';
  /** In CamelCase, for programs. */
  reason: string;
  message: string;
  observed?: Observation;
}

/** The observed state of an object whose Work is applied. */
export interface Observation {
  /** Absent for a ReadOnly object. Later reports carry it along, and after an unjoin it marks the object as this hub's. */
  uid?: string;
  health: Health;
  healthSource?: HealthSource;
  /** The object's own `status`. */
  status?: JsonObject;
  /** The object's `metadata.generation` and `spec.replicas`, which are needed to interpret its status. */
  generation?: number;
  replicas?: number;
  drift?: Drift[];
  /** Set with `drift` while suspended. Changes with any drifted value, even a masked one, so it is never shown. */
  driftHash?: string;
  notKept?: NotKept[];
  /** The member's warnings about the last write to the object. */
  warnings?: string[];
}

export interface Report extends Outcome {
  workId: string;
  generation: number;
  at: number;
  /** How many conflicts with other writers this reconcile met. */
  conflicts: number;
  /** This reconcile repaired drift. */
  repaired?: boolean;
  earlier?: Evidence;
}

/** What a Work's reports have shown so far. A report replaces the one before it in Redis, so it carries this along. */
export interface Evidence {
  /** The object's last known UID. */
  uid?: string;
  everApplied?: true;
  everHealthy?: true;
  /** The report's generation has been seen to work. */
  proven?: true;
  /** Set if the report repeats an outcome: the time and the conflicts of the first report that had it. */
  first?: Pick<Report, 'at' | 'conflicts'>;
}

type Reported = Pick<ReleasedWork, 'generation' | 'options' | 'tombstone'>;

/** Whether the report shows that the Work's present generation is applied, has not drifted, and is healthy. */
export function provesHealth({ generation, state, observed }: Report, work: Reported): boolean {
  if (generation !== work.generation || state !== 'Applied' || work.tombstone) return false;
  if (observed?.health.status !== 'Healthy' || observed.health.final || observed.health.oldPodsOnly) return false;
  return !whyHealthIsUnreliable({
    drift: observed.drift,
    notKept: observed.notKept,
    suspended: work.options.suspended,
  });
}

/** Whether a report has at most a new observation of the object. Each failed try is an outcome of its own. */
export function repeatsOutcome(report: Report, last: Report | undefined): last is Report {
  if (report.generation !== last?.generation || report.state !== last.state) return false;
  return (
    report.state === 'Applied' ||
    (report.message === last.message && (report.state !== 'Failed' || report.at === last.at))
  );
}

/** What this report and the earlier ones show. */
export function evidenceOf(report: Report, work: Reported): Evidence {
  const { state, observed, earlier } = report;
  return {
    uid: observed?.uid ?? earlier?.uid,
    everApplied: state === 'Applied' || earlier?.everApplied,
    everHealthy: observed?.health.status === 'Healthy' || earlier?.everHealthy,
    proven: provesHealth(report, work) || (report.generation === work.generation ? earlier?.proven : undefined),
  };
}

/** The report that replaces `last`. It carries only the evidence that it does not show itself. */
export function succeeding(last: Report | undefined, report: Report, work: Reported): Report {
  if (last?.workId !== report.workId) return report;
  const [known, own] = [evidenceOf(last, work), evidenceOf(report, work)];
  const earlier = {
    uid: own.uid ? undefined : known.uid,
    everApplied: own.everApplied ? undefined : known.everApplied,
    everHealthy: own.everHealthy ? undefined : known.everHealthy,
    proven: own.proven ? undefined : known.proven,
    first: repeatsOutcome(report, last)
      ? (last.earlier?.first ?? { at: last.at, conflicts: last.conflicts })
      : undefined,
  };
  return Object.values(earlier).some(Boolean) ? { ...report, earlier } : report;
}
