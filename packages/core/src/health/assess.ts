import { listAt, stringAt, valueAt, type JsonObject } from '../json/value.ts';
import { isBuiltInGroup } from '../kinds/built-in-kinds.ts';
import type { GroupKind } from '../objects/identity.ts';
import { otherRules, workloadRules } from './built-in.ts';
import { healthByConventions } from './conventions/conventions.ts';
import { asGeneration, generationOf, healthy, progressing, notYetObserved, type Health } from './health.ts';

export const readinessConditions = ['Ready', 'Available', 'Succeeded', 'Programmed', 'Accepted'];

/** The verdict on an object whose status tells nothing of its health. */
export const presumedHealthy = healthy('It exists');

/** Why the object's status says nothing yet of the object as it is, if it does not. */
export function staleness({ group, kind }: GroupKind, live: JsonObject): Health | undefined {
  if (stringAt(live, 'metadata', 'deletionTimestamp')) return progressing('It is being deleted');
  const written = valueAt(live, 'status', 'observedGeneration') ?? (workloadRules.has(`${kind}.${group}`) ? 0 : null);
  // A schema's default of -1 stays for ever on an object that needs no reconciling, so a rule gets to see that.
  const observed = asGeneration(written) ?? -1;
  return observed >= 0 && observed < generationOf(live) ? notYetObserved : undefined;
}

export function hasBuiltInRule({ group, kind }: GroupKind): boolean {
  return workloadRules.has(`${kind}.${group}`) || otherRules.has(`${kind}.${group}`);
}

/** Kubernetes' own kinds have conditions that are no verdict, such as a disruption budget's DisruptionAllowed. */
function readinessOnly(live: JsonObject): JsonObject {
  const conditions = listAt(live, 'status', 'conditions').filter((condition) =>
    readinessConditions.includes(stringAt(condition, 'type') ?? ''),
  );
  return { metadata: { generation: generationOf(live) }, status: { conditions } };
}

/** By the kind's built-in rule, or else by the conventions. It is `exists` itself if the status does not tell. */
export function assessHealth(kind: GroupKind, live: JsonObject): Health {
  const name = `${kind.kind}.${kind.group}`;
  const rule = workloadRules.get(name) ?? otherRules.get(name);
  if (rule || isBuiltInGroup(kind.group))
    return staleness(kind, live) ?? rule?.(live) ?? healthByConventions(readinessOnly(live)) ?? presumedHealthy;
  const isDeleted = stringAt(live, 'metadata', 'deletionTimestamp') !== undefined;
  return (isDeleted ? staleness(kind, live) : healthByConventions(live)) ?? presumedHealthy;
}
