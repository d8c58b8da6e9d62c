import { isKind, jobResult, kinds, sameJson, valueAt, type Health, type JsonObject } from '@flotilla/core';
import type { ReleasedWork } from '@flotilla/store';
import type { Step } from '../writing/step.ts';

const goneUnobserved: Health = {
  status: 'Unknown',
  reason: 'The Job went away while no agent watched, so it is not run again',
};

/** Records that a Job has finished, since the cluster may delete a finished Job at any moment. */
export function recordJobResult({ ref, attempts }: Step, seen: JsonObject): void {
  const result =
    isKind(ref, kinds.job) && valueAt(seen, 'metadata', 'uid') === attempts.record.uid ? jobResult(seen) : undefined;
  if (result) attempts.record = { ...attempts.record, jobResult: result };
}

/** For a Job with no record, uses the backup: the Job had finished, or had started and may have expired since. */
function healthInBackup({ restored, manifest }: ReleasedWork): Health | undefined {
  const health = restored?.jobHealth;
  if (!health || valueAt(manifest, 'spec', 'suspend') === true) return undefined;
  if (health.status === 'Healthy' || health.final) return health;
  return valueAt(manifest, 'spec', 'ttlSecondsAfterFinished') === undefined ? undefined : goneUnobserved;
}

/** The health of a Job that ran and is gone. Undefined (create it) if it never finished, or has a new pod template. */
export function healthOfPastJob({ ref, attempts, lastSeen }: Step, work: ReleasedWork): Health | undefined {
  const { applied, uid, jobResult: result } = attempts.record;
  const isSameJob =
    applied?.workId === work.id &&
    sameJson(valueAt(applied.manifest, 'spec', 'template'), valueAt(work.manifest, 'spec', 'template'));
  if (!isKind(ref, kinds.job)) return undefined;
  if (uid === undefined) return healthInBackup(work);
  if (!isSameJob) return undefined;
  if (result) return { ...result, reason: `${result.reason}; the cluster has removed it` };
  // The Job may have finished, and its TTL expired, while no agent was watching.
  const mayHaveExpired = !lastSeen && valueAt(applied.manifest, 'spec', 'ttlSecondsAfterFinished') !== undefined;
  return mayHaveExpired ? goneUnobserved : undefined;
}
