import { compareText } from '@flotilla/core';
import type { Binding, Reader, StoredObject } from '@flotilla/store';
import { isStoredPolicy, precision, termsFor, type StoredPolicy } from './selection.ts';

/** The policies that select a template, best first: namespaced before cluster-wide, the more precise, then by name. */
export function policiesSelecting(reader: Reader, template: StoredObject): StoredPolicy[] {
  const { named, unnamed } = termsFor(template.body);
  const indexed = [...named, ...unnamed].flatMap((term) => reader.find('objects', 'selects', term));
  return [...new Set(indexed)]
    .filter(isStoredPolicy)
    .filter(({ places }) => places === undefined || template.applications.includes(places))
    .map((policy) => ({
      policy,
      namespaced: Number(policy.body.metadata.namespace !== undefined),
      precision: precision(policy.body, template.body),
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

/** A policy keeps its claim for as long as it selects the template. */
export function claim(selecting: readonly StoredPolicy[], previous: Binding | undefined): StoredPolicy | undefined {
  const holder = previous?.state === 'Orphaned' ? undefined : previous?.policy;
  return selecting.find(({ key }) => key === holder) ?? selecting[0];
}
