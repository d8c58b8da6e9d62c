import { describeKey, hubKinds, keyOf, numberAt, refOfKey } from '@flotilla/core';
import type { ObjectKey, PropagationTerms } from '@flotilla/core';
import type { Placement, Reader } from '@flotilla/store';

/** Every API server has these. */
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

/** What the hub must have before a policy sends anything: for each thing, the objects of which any will do. */
export function prerequisitesOf(terms: PropagationTerms, template: ObjectKey): [ObjectKey, ...ObjectKey[]][] {
  const overrides = (terms.dependentOverrides ?? []).map((name): [ObjectKey, ...ObjectKey[]] => {
    const { namespace } = refOfKey(template);
    const clusterWide = keyOf({ ...hubKinds.clusterOverridePolicy, namespace: '', name });
    return namespace ? [keyOf({ ...hubKinds.overridePolicy, namespace, name }), clusterWide] : [clusterWide];
  });
  const name = terms.schedulePriority?.priorityClassName;
  return name === undefined || systemPriorities.has(name) ? overrides : [...overrides, [priorityClassKey(name)]];
}

/** Says what a placement lacks before anything can be sent, if anything. */
export function missingPrerequisite(reader: Reader, placement: Placement, template: ObjectKey): string | undefined {
  const { terms, orphanedAt } = placement;
  if (orphanedAt !== undefined) return undefined;
  const missing = prerequisitesOf(terms, template).find((keys) => !keys.some((key) => reader.get('objects', key)));
  return missing && `its policy needs ${describeKey(missing[0])}, which the hub does not have`;
}
