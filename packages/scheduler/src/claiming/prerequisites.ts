import { describeKey, hubKinds, keyOf, numberAt, refOfKey } from '@flotilla/core';
import type { ObjectKey, PropagationTerms } from '@flotilla/core';
import type { Placement, Reader } from '@flotilla/store';

/** The PriorityClasses that every API server has. */
const systemPriorities = new Map([
  ['system-cluster-critical', 2_000_000_000],
  ['system-node-critical', 2_000_001_000],
]);

function priorityClassKey(name: string): ObjectKey {
  return keyOf({ group: 'scheduling.k8s.io', kind: 'PriorityClass', namespace: '', name });
}

/** The value of the terms' PriorityClass, if they name one that exists. */
export function priorityOf(reader: Reader, { schedulePriority }: PropagationTerms): number | undefined {
  if (!schedulePriority) return undefined;
  const name = schedulePriority.priorityClassName;
  const stored = reader.get('objects', priorityClassKey(name));
  return stored ? (numberAt(stored.body, 'value') ?? 0) : systemPriorities.get(name);
}

/** The objects that the hub must have before a policy sends anything. Any one key of each inner list is enough. */
export function prerequisitesOf(terms: PropagationTerms, template: ObjectKey): [ObjectKey, ...ObjectKey[]][] {
  const overrides = (terms.dependentOverrides ?? []).map((name): [ObjectKey, ...ObjectKey[]] => {
    const { namespace } = refOfKey(template);
    const clusterWide = keyOf({ ...hubKinds.clusterOverridePolicy, namespace: '', name });
    return namespace ? [keyOf({ ...hubKinds.overridePolicy, namespace, name }), clusterWide] : [clusterWide];
  });
  const name = terms.schedulePriority?.priorityClassName;
  return name === undefined || systemPriorities.has(name) ? overrides : [...overrides, [priorityClassKey(name)]];
}

/** The reason to wait, if one of the placement's prerequisites is missing. */
export function missingPrerequisite(reader: Reader, placement: Placement, template: ObjectKey): string | undefined {
  const { terms, orphanedAt } = placement;
  if (orphanedAt !== undefined) return undefined;
  const missing = prerequisitesOf(terms, template).find((keys) => !keys.some((key) => reader.get('objects', key)));
  return missing && `its policy needs ${describeKey(missing[0])}, which the hub does not have`;
}
