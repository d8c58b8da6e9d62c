import { isJsonObject, listAt, timestamp, type JsonObject } from '@flotilla/core';
import { summaryOf, unfinishedRollout } from '@flotilla/scheduler';
import type { Binding, Reader, Stored } from '@flotilla/store';
import type { Shown } from '../kinds/views.ts';

/** A rollout policy's `status`. */
export function shownRollout(reader: Reader, { key }: Stored<'objects'>): Shown | undefined {
  const rollout = reader.get('rollouts', key);
  if (!rollout) return undefined;
  const { revision, phase, message, paused } = summaryOf(rollout);
  return { status: { revision, lastGoodRevision: rollout.good, phase, message, paused }, version: rollout.version };
}

/**
 * A template's status, which is not ready while a rollout keeps a change from some cluster. Once the rollout has failed,
 * tools would wait in vain, so they are told in their own terms: kstatus by Stalled, kubectl by a Deployment's deadline.
 */
export function withRollout(
  reader: Reader,
  { key, body, generation }: Stored<'objects'>,
  binding: Binding,
  status: JsonObject,
): JsonObject {
  const hold = binding.waitReasons?.find(({ kind }) => kind === 'Rollout');
  if (!hold) return status;
  const phase = unfinishedRollout(reader, key)?.phase;
  if (phase !== 'Failed' && phase !== 'RolledBack') return { ...status, observedGeneration: generation - 1 };

  const told = { message: hold.reason, lastTransitionTime: timestamp(binding.createdAt) };
  const isDeployment = body.apiVersion === 'apps/v1' && body.kind === 'Deployment';
  const verdicts = [
    { type: 'Stalled', status: 'True', reason: phase, ...told },
    ...(isDeployment ? [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded', ...told }] : []),
  ];
  const others = listAt(status, 'conditions')
    .filter(isJsonObject)
    .filter(({ type }) => type !== 'Reconciling' && !verdicts.some((verdict) => verdict.type === type));
  // Only a Deployment has a way to read as observed and failed; another kind might read as observed and ready.
  return {
    ...status,
    observedGeneration: isDeployment ? generation : generation - 1,
    conditions: [...others, ...verdicts],
  };
}
