import {
  assessHealth,
  healthy,
  isJsonObject,
  isSecret,
  listAt,
  numberAt,
  progressing,
  scrubSecretValues,
  staleness,
  stringAt,
  stringifyJson,
} from '@flotilla/core';
import type { Health, JsonObject, ObjectRef, Schema } from '@flotilla/core';
import type { Observation, ReleasedWork } from '@flotilla/store';
import { celVerdict } from '../expressions/expressions.ts';
import type { Step } from './step.ts';

const largestStatus = 16 * 1024;
const longestReason = 500;

async function healthOf(
  ref: ObjectRef,
  { manifest, options: { healthyWhen } }: ReleasedWork,
  live: JsonObject,
  schema: Schema,
): Promise<Health> {
  const usual = assessHealth(ref, live, !schema.isTyped && schema.field('status').hasField('conditions'));
  if (!healthyWhen || staleness(ref, live)) return usual;
  const verdict = await celVerdict(healthyWhen, live);
  if (verdict === true) return healthy(`${healthyWhen} holds`);
  if (usual.status === 'Degraded') return usual;
  if (verdict === false) return progressing(`${healthyWhen} does not hold`);
  // CEL's words may quote a value that only the member has, which no scrubbing would know.
  return progressing(`${healthyWhen} does not hold yet${isSecret(manifest) ? '' : ` (${verdict.undecided})`}`);
}

/** Of a large status, only the conditions and the plain values. */
function bounded(status: JsonObject): JsonObject {
  if (stringifyJson(status).length <= largestStatus) return status;
  const plain = Object.entries(status).filter(
    ([, value]) => typeof value !== 'object' && String(value).length < longestReason,
  );
  return { ...Object.fromEntries(plain), conditions: listAt(status, 'conditions').slice(0, 20) };
}

export async function observe(
  { ref }: Step,
  work: ReleasedWork,
  live: JsonObject,
  { schema }: { schema: Schema },
): Promise<Observation> {
  const health = await healthOf(ref, work, live, schema);
  return {
    uid: stringAt(live, 'metadata', 'uid'),
    health: { ...health, reason: scrubSecretValues(health.reason, work.manifest).slice(0, longestReason) },
    status: isJsonObject(live.status) ? bounded(live.status) : undefined,
    generation: numberAt(live, 'metadata', 'generation'),
    replicas: numberAt(live, 'spec', 'replicas'),
  };
}
