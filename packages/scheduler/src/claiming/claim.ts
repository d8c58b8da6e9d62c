import { compareText, isApplyPolicy, isPolicy, type ApplyRules } from '@flotilla/core';
import type { Binding, Reader, Stored, StoredObject } from '@flotilla/store';
import { isStoredPolicy, precision, termsFor, type StoredPolicy } from './selection.ts';

/** The policies of any kind that select a template, best first: namespaced before cluster-wide, the more precise, then by name. */
function ranked(reader: Reader, template: StoredObject): Stored<'objects'>[] {
  const { named, unnamed } = termsFor(template.body);
  const indexed = [...named, ...unnamed].flatMap((term) => reader.find('objects', 'selects', term));
  return [...new Set(indexed)]
    .map((policy) => ({
      policy,
      namespaced: Number(policy.body.metadata.namespace !== undefined),
      precision: isPolicy(policy.body) ? precision(policy.body, template.body) : 0,
    }))
    .filter((candidate) => candidate.precision > 0)
    .sort(
      (a, b) =>
        b.namespaced - a.namespaced ||
        b.precision - a.precision ||
        compareText(a.policy.body.metadata.name, b.policy.body.metadata.name),
    )
    .map(({ policy }) => policy);
}

/** The propagation policies that select a template, best first. */
export function policiesSelecting(reader: Reader, template: StoredObject): StoredPolicy[] {
  return ranked(reader, template)
    .filter(isStoredPolicy)
    .filter(({ places }) => places === undefined || template.applications.includes(places));
}

/** The rules of the best ApplyPolicy that selects a template. Policies are not combined. */
export function applyRulesFor(reader: Reader, template: StoredObject): ApplyRules {
  const policy = ranked(reader, template)
    .map(({ body }) => body)
    .find(isApplyPolicy);
  if (!policy) return {};
  const { resourceSelectors: _selectors, ...rules } = policy.spec;
  return rules;
}

/** A policy keeps its claim for as long as it selects the template. */
export function claim(selecting: readonly StoredPolicy[], previous: Binding | undefined): StoredPolicy | undefined {
  const holder = previous?.state === 'Orphaned' ? undefined : previous?.policy;
  return selecting.find(({ key }) => key === holder) ?? selecting[0];
}
