import { listAt, stringAt, type JsonObject } from '../json/value.ts';
import type { GroupKind } from '../objects/identity.ts';
import { otherRules, workloadRules } from './built-in.ts';
import { conditionOf, failed, healthy, numberAt, progressing, type Health } from './health.ts';

export const readinessConditions = ['Ready', 'Available', 'Succeeded', 'Programmed', 'Accepted'];

/** Why the object's status says nothing yet of the object as it is, if it does not. */
export function staleness({ group, kind }: GroupKind, live: JsonObject): Health | undefined {
  if (stringAt(live, 'metadata', 'deletionTimestamp')) return progressing('It is being deleted');
  const observed =
    numberAt(live, 'status', 'observedGeneration') ?? (workloadRules.has(`${kind}.${group}`) ? 0 : Infinity);
  return observed < (numberAt(live, 'metadata', 'generation') ?? 0)
    ? progressing('Its controller has not seen the latest change')
    : undefined;
}

/** @param expectsConditions It is a custom resource whose schema has `status.conditions`, so having none means "not yet". */
export function assessHealth(kind: GroupKind, live: JsonObject, expectsConditions = false): Health {
  const name = `${kind.kind}.${kind.group}`;
  const rule = workloadRules.get(name) ?? otherRules.get(name);
  return staleness(kind, live) ?? rule?.(live) ?? byConditions(live, expectsConditions);
}

function byConditions(live: JsonObject, expected: boolean): Health {
  const alarm = ['Stalled', 'Degraded', 'Reconciling']
    .map((type) => conditionOf(live, type))
    .find((condition) => condition?.status === 'True');
  const deciding = alarm ?? readinessConditions.map((type) => conditionOf(live, type)).find(Boolean);
  if (!deciding) {
    return expected && listAt(live, 'status', 'conditions').length === 0
      ? progressing('Its controller has reported nothing yet')
      : healthy('It exists');
  }
  const { type, status, text, stale } = deciding;
  if (stale) return progressing(`Its ${type} condition is about an earlier change`);
  if (type === 'Stalled') return failed(text);
  if (type === 'Degraded' || status === 'False') return { status: 'Degraded', reason: text };
  return type === 'Reconciling' || status !== 'True' ? progressing(text) : healthy(text);
}
