import { count, describeKey, isPolicy, isPropagationPolicy, someOf } from '@flotilla/core';
import { Fleet, isTemplate, policiesSelecting, templatesBehind } from '@flotilla/scheduler';
import type { Reader, StoredObject } from '@flotilla/store';

/** What in an apply is stored but will go nowhere. */
export function placementWarnings(reader: Reader, objects: readonly StoredObject[]): string[] {
  const fleet = new Fleet(reader);
  const warnings = objects.flatMap((policy) => {
    if (!isPolicy(policy.body)) return [];
    const name = describeKey(policy.key);
    const ignoresLabels = policy.body.spec.resourceSelectors.some(
      (selector) => selector.name && selector.labelSelector,
    );
    return [
      ...(isPropagationPolicy(policy.body) && fleet.clustersFor(policy.body).length === 0
        ? [`${name} fits no cluster; see flotilla get clusters`]
        : []),
      ...(templatesBehind(reader, policy.key, policy).length === 0 ? [`${name} selects nothing yet`] : []),
      ...(ignoresLabels ? [`${name} has a selector with a name, so that selector's labelSelector has no effect`] : []),
    ];
  });
  const unclaimed = objects.filter((object) => isTemplate(object) && policiesSelecting(reader, object).length === 0);
  if (unclaimed.length === 0) return warnings;
  const names = someOf(unclaimed.map(({ key }) => describeKey(key)));
  return [
    ...warnings,
    `No policy selects ${count(unclaimed.length, 'object')} (${names}); add one, or use --app NAME --to SELECTOR`,
  ];
}
