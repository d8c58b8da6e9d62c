import { isJsonObject, listAt, timestamp, type JsonObject } from '@flotilla/core';
import { unfinishedRollout } from '@flotilla/scheduler';
import type { Binding, Reader, Stored } from '@flotilla/store';

/**
 * Makes a template's status read as not ready while a rollout keeps its change from some cluster. If the rollout has failed,
 * the status also ends the waits of tools: kstatus stops at Stalled, and kubectl at a Deployment's ProgressDeadlineExceeded.
 */
export function withRollout(
  reader: Reader,
  { key, body, generation }: Stored<'objects'>,
  binding: Binding,
  status: JsonObject,
): JsonObject {
  const waitReason = binding.waitReasons?.find(({ kind }) => kind === 'Rollout');
  if (!waitReason) return status;
  const phase = unfinishedRollout(reader, key)?.phase;
  if (phase !== 'Failed' && phase !== 'RolledBack') return { ...status, observedGeneration: generation - 1 };

  const details = { message: waitReason.reason, lastTransitionTime: timestamp(binding.createdAt) };
  const isDeployment = body.apiVersion === 'apps/v1' && body.kind === 'Deployment';
  const verdicts = [
    { type: 'Stalled', status: 'True', reason: phase, ...details },
    ...(isDeployment ? [{ type: 'Progressing', status: 'False', reason: 'ProgressDeadlineExceeded', ...details }] : []),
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
