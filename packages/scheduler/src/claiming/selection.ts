import { groupKindOf, isPropagationPolicy, isTemplateKind, keyOf, kindKey, matchesLabels, refOf } from '@flotilla/core';
import type { ObjectKey, Policy, PropagationPolicy, Resource, ResourceSelector } from '@flotilla/core';
import { selectorTerm, termOfSelector, type Reader, type Stored, type StoredObject } from '@flotilla/store';

export type StoredPolicy = Stored<'objects'> & { body: PropagationPolicy };

export function isStoredPolicy<T extends StoredObject>(object: T): object is T & { body: PropagationPolicy } {
  return isPropagationPolicy(object.body);
}

export function isTemplate(object: StoredObject): boolean {
  return isTemplateKind(groupKindOf(object.body));
}

/** An application's policy has a selector for each object, so selectors are looked up, not searched. */
const selectorIndexes = new WeakMap<Policy, Map<string, ResourceSelector[]>>();

function selectorsFor(policy: Policy, term: string): ResourceSelector[] {
  let index = selectorIndexes.get(policy);
  if (!index) {
    selectorIndexes.set(policy, (index = new Map<string, ResourceSelector[]>()));
    for (const selector of policy.spec.resourceSelectors) {
      const own = termOfSelector(policy, selector);
      if (!index.get(own)?.push(selector)) index.set(own, [selector]);
    }
  }
  return index.get(term) ?? [];
}

/** The terms of the selectors that can select this template. */
export function termsFor(template: Resource): Record<'named' | 'unnamed', string[]> {
  const ref = refOf(template);
  const withName = (name: string) =>
    [...new Set([ref.namespace, ''])].map((namespace) => selectorTerm(ref, namespace, name));
  return { named: withName(ref.name), unnamed: withName('') };
}

const precisions = { none: 0, kind: 1, labels: 2, name: 3 };

/**
 * How precisely a policy selects a template; 0 if it does not. A selector's API version counts for its group alone,
 * and, as in Karmada, a selector with a name pays no heed to its label selector.
 */
export function precision(policy: Policy, template: Resource): number {
  const { named, unnamed } = termsFor(template);
  if (named.some((term) => selectorsFor(policy, term).length > 0)) return precisions.name;
  const matching = unnamed
    .flatMap((term) => selectorsFor(policy, term))
    .filter(({ labelSelector }) => matchesLabels(labelSelector, template.metadata.labels));
  if (matching.length === 0) return precisions.none;
  return matching.some(({ labelSelector }) => labelSelector) ? precisions.labels : precisions.kind;
}

export function templatesSelectedBy(reader: Reader, policy: Policy): ObjectKey[] {
  const candidates = new Set<StoredObject | undefined>();
  const wholeKinds = new Set<string>();
  for (const selector of policy.spec.resourceSelectors) {
    const kind = groupKindOf(selector);
    const namespace = policy.metadata.namespace ?? selector.namespace;
    if (!namespace) wholeKinds.add(kindKey(kind));
    else if (selector.name) candidates.add(reader.get('objects', keyOf({ ...kind, namespace, name: selector.name })));
    else
      for (const object of reader.find('objects', 'kindInNamespace', selectorTerm(kind, namespace, '')))
        candidates.add(object);
  }
  for (const kind of wholeKinds) for (const object of reader.find('objects', 'kind', kind)) candidates.add(object);
  return [...candidates].flatMap((object) =>
    object && isTemplate(object) && precision(policy, object.body) ? object.key : [],
  );
}
