import { isKind, jobResult, kinds, sameJson, valueAt, type Health, type JsonObject } from '@flotilla/core';
import type { ReleasedWork } from '@flotilla/store';
import type { Step } from '../writing/step.ts';

const goneUnobserved: Health = {
  status: 'Unknown',
  reason: 'The Job went away while no agent watched, so it is not run again',
};

/** Remembers that a Job has ended, since the cluster may remove it at any moment. */
export function recordJobResult({ ref, attempts }: Step, seen: JsonObject): void {
  const result =
    isKind(ref, kinds.job) && valueAt(seen, 'metadata', 'uid') === attempts.record.uid ? jobResult(seen) : undefined;
  if (result) attempts.record = { ...attempts.record, jobResult: result };
}

/** With no record, a backup's word stands in: the Job had ended, or had begun and may have expired since. */
function healthInBackup({ restored, manifest }: ReleasedWork): Health | undefined {
  const health = restored?.jobHealth;
  if (!health || valueAt(manifest, 'spec', 'suspend') === true) return undefined;
  if (health.status === 'Healthy' || health.final) return health;
  return valueAt(manifest, 'spec', 'ttlSecondsAfterFinished') === undefined ? undefined : goneUnobserved;
}

/** The health of a Job that has run and is gone. Nothing if it is to be created: it never ended, or has a new pod template. */
export function healthOfPastJob({ ref, attempts, lastSeen }: Step, work: ReleasedWork): Health | undefined {
  const { applied, uid, jobResult: result } = attempts.record;
  const isSameJob =
    applied?.workId === work.id &&
    sameJson(valueAt(applied.manifest, 'spec', 'template'), valueAt(work.manifest, 'spec', 'template'));
  if (!isKind(ref, kinds.job)) return undefined;
  if (uid === undefined) return healthInBackup(work);
  if (!isSameJob) return undefined;
  if (result) return { ...result, reason: `${result.reason}; the cluster has removed it` };
  // It may have ended and expired while no agent was watching.
  const mayHaveExpired = !lastSeen && valueAt(applied.manifest, 'spec', 'ttlSecondsAfterFinished') !== undefined;
  return mayHaveExpired ? goneUnobserved : undefined;
}
