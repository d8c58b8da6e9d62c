import { isJsonObject, listAt, numberAt, scrubSecretValues, stringAt, stringifyJson } from '@flotilla/core';
import type { JsonObject } from '@flotilla/core';
import type { Observation } from '@flotilla/store';
import type { ApplyContext } from '../writing/step.ts';

const largestStatus = 16 * 1024;
const longestReason = 500;
const mostFields = 20;

/** A status that is too large is reduced to its conditions and scalar fields. */
function truncatedStatus(status: JsonObject): JsonObject {
  if (stringifyJson(status).length <= largestStatus) return status;
  const plain = Object.entries(status).filter(
    ([, value]) => typeof value !== 'object' && String(value).length < longestReason,
  );
  return { ...Object.fromEntries(plain), conditions: listAt(status, 'conditions').slice(0, 20) };
}

export async function observe({ step, work, kind, schema }: ApplyContext, live: JsonObject): Promise<Observation> {
  const { health, source } = await step.inspect({ work, kind, schema, live, before: step.live });
  const mayBeWritten = work.options.strategy !== 'ReadOnly';
  const { warnings, notKept } = (mayBeWritten && step.attempts.record.feedback) || {};
  return {
    uid: mayBeWritten ? stringAt(live, 'metadata', 'uid') : undefined,
    health: { ...health, reason: scrubSecretValues(health.reason, work.manifest).slice(0, longestReason) },
    healthSource: source,
    status: isJsonObject(live.status) ? truncatedStatus(live.status) : undefined,
    generation: numberAt(live, 'metadata', 'generation'),
    replicas: numberAt(live, 'spec', 'replicas'),
    notKept: notKept?.slice(0, mostFields),
    warnings,
  };
}
