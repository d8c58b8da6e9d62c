import {
  compareText,
  expressionsOf,
  groupKindOf,
  isPolicy,
  matchesLabels,
  refOfKey,
  stringAt,
  typoDistance,
} from '@flotilla/core';
import type { LabelSelector, NearMiss, Resource, ResourceSelector } from '@flotilla/core';
import type { StoredObject } from '@flotilla/store';

/** One way in which a selector misses a template. A likelier mistake has a lower cost. */
interface Difference {
  cost: number;
  text: string;
}

const costs = { typo: 10, apiGroup: 10, label: 15, namespace: 25, name: 40, kind: 60, sameName: -8 };

/** Limits the selector-template pairs per policy. An application's policy has a selector for each of its objects. */
const maxPairs = 100_000;

function wordDifference(field: 'kind' | 'name', written: string, actual: string): Difference[] {
  if (written === actual) return [];
  const distance = typoDistance(written, actual);
  const text = `it selects the ${field} ${written}, not ${actual}`;
  if (distance === undefined) return [{ cost: costs[field], text }];
  return [{ cost: costs.typo + distance, text: `${text}; is that a typo?` }];
}

function kindDifferences(selector: ResourceSelector, template: Resource): Difference[] {
  const kind = wordDifference('kind', selector.kind, template.kind);
  const isOtherKind = kind[0]?.cost === costs.kind;
  if (isOtherKind || groupKindOf(selector).group === groupKindOf(template).group) return kind;
  const text = `its apiVersion ${selector.apiVersion} is of another API group than the object's ${template.apiVersion}`;
  return [...kind, { cost: costs.apiGroup, text }];
}

function namespaceDifference(policy: Resource, selector: ResourceSelector, template: Resource): Difference[] {
  const own = policy.metadata.namespace;
  const reach = own ?? selector.namespace;
  const actual = template.metadata.namespace;
  if (!reach || reach === actual) return [];
  const where = actual ? `is in the namespace ${actual}` : 'is cluster-scoped';
  const text = own
    ? `it reaches only its own namespace ${own}, and the object ${where}; a Cluster${policy.kind} could reach it`
    : `it selects in the namespace ${reach}, and the object ${where}`;
  return [{ cost: costs.namespace, text }];
}

function labelDifferences(selector: LabelSelector | null | undefined, { metadata }: Resource): Difference[] {
  return expressionsOf(selector)
    .filter((requirement) => !matchesLabels({ matchExpressions: [requirement] }, metadata.labels))
    .map(({ key, operator, values }) => {
      const verb = operator === 'In' || operator === 'Exists' ? 'wants' : 'rules out';
      const label = values?.length ? `${key}=${values.join(' or ')}` : key;
      const value = stringAt(metadata.labels, key);
      const fact = value === undefined ? `no label ${key}` : `${key}=${value}`;
      return { cost: costs.label, text: `it ${verb} the label ${label}, and the object has ${fact}` };
    });
}

function applicationDifference({ places }: StoredObject, { applications }: StoredObject): Difference[] {
  if (!places || applications.includes(places)) return [];
  return [{ cost: costs.label, text: `it places only the application ${places}, which the object is not part of` }];
}

function differencesOf(policy: StoredObject, selector: ResourceSelector, template: StoredObject): Difference[] {
  const { body } = template;
  return [
    ...kindDifferences(selector, body),
    ...namespaceDifference(policy.body, selector, body),
    ...(selector.name
      ? wordDifference('name', selector.name, body.metadata.name)
      : labelDifferences(selector.labelSelector, body)),
    ...applicationDifference(policy, template),
  ];
}

export function nearestMiss(
  policies: readonly StoredObject[],
  templates: readonly StoredObject[],
): NearMiss | undefined {
  let best: { cost: number; miss: NearMiss } | undefined;
  for (const policy of policies.toSorted((a, b) => compareText(a.key, b.key))) {
    const selectors = (isPolicy(policy.body) && policy.body.spec.resourceSelectors) || [];
    for (const [index, selector] of selectors.slice(0, Math.ceil(maxPairs / templates.length)).entries()) {
      for (const template of templates) {
        const found = differencesOf(policy, selector, template);
        const bonus = selector.name === template.body.metadata.name ? costs.sameName : 0;
        const cost = found.reduce((sum, difference) => sum + difference.cost, bonus);
        if (found.length === 0 || cost >= (best?.cost ?? Infinity)) continue;
        const pair = { policy: refOfKey(policy.key), template: refOfKey(template.key) };
        const differences = found.map(({ text }) => text);
        best = { cost, miss: { ...pair, selector: `spec.resourceSelectors[${index}]`, differences } };
      }
    }
  }
  return best?.miss;
}
