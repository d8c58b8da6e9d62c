import { listAt, stringAt, valueAt, type JsonObject } from '../json/value.ts';
import { isBuiltInGroup } from '../kinds/built-in-kinds.ts';
import type { GroupKind } from '../objects/identity.ts';
import { builtInRules, workloadRules } from './built-in.ts';
import { healthByConventions } from './conventions/conventions.ts';
import { asGeneration, generationOf, healthy, progressing, notYetObserved, type Health } from './health.ts';

export const readinessConditions = ['Ready', 'Available', 'Succeeded', 'Programmed', 'Accepted'];

/** The health of an object whose status says nothing about health. */
export const presumedHealthy = healthy('It exists');

/** Progressing if the object is being deleted or its status is about an earlier generation. Otherwise undefined. */
export function staleness({ group, kind }: GroupKind, live: JsonObject): Health | undefined {
  if (stringAt(live, 'metadata', 'deletionTimestamp')) return progressing('It is being deleted');
  const written = valueAt(live, 'status', 'observedGeneration') ?? (workloadRules.has(`${kind}.${group}`) ? 0 : null);
  // Some schemas default it to -1, which stays on an object that needs no reconciling. Leave that case to the rule.
  const observed = asGeneration(written) ?? -1;
  return observed >= 0 && observed < generationOf(live) ? notYetObserved : undefined;
}

const builtInRuleOf = ({ group, kind }: GroupKind) => builtInRules.get(`${kind}.${group}`);

export const hasBuiltInRule = (kind: GroupKind) => builtInRuleOf(kind) !== undefined;

/** Drops the conditions of a built-in kind that are not about health, such as a disruption budget's DisruptionAllowed. */
function readinessOnly(live: JsonObject): JsonObject {
  const conditions = listAt(live, 'status', 'conditions').filter((condition) =>
    readinessConditions.includes(stringAt(condition, 'type') ?? ''),
  );
  return { metadata: { generation: generationOf(live) }, status: { conditions } };
}

/** Uses the kind's built-in rule, or else the conventions. Returns the constant `presumedHealthy` if the status does not tell. */
export function assessHealth(kind: GroupKind, live: JsonObject): Health {
  const rule = builtInRuleOf(kind);
  if (rule || isBuiltInGroup(kind.group))
    return staleness(kind, live) ?? rule?.(live) ?? healthByConventions(readinessOnly(live)) ?? presumedHealthy;
  const isDeleted = stringAt(live, 'metadata', 'deletionTimestamp') !== undefined;
  return (isDeleted ? staleness(kind, live) : healthByConventions(live)) ?? presumedHealthy;
}
