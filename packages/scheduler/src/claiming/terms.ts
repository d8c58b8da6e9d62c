import { cached } from '@flotilla/core';
import type { PropagationPolicy, PropagationTerms } from '@flotilla/core';
import type { Stored } from '@flotilla/store';
import type { StoredPolicy } from './selection.ts';

const known = new WeakMap<PropagationPolicy, PropagationTerms>();

/** Returns the same object for the same policy, so that its templates share it. */
export function termsOf(policy: PropagationPolicy): PropagationTerms {
  const { resourceSelectors: _a, priority: _b, preemption: _c, activationPreference: _d, ...terms } = policy.spec;
  return cached(known, policy, () => terms);
}

/** A lazy policy takes effect only for a template that was written after it, or together with it. */
export function isInEffect(policy: StoredPolicy, template: Stored<'objects'>): boolean {
  if (policy.body.spec.activationPreference !== 'Lazy') return true;
  return template.version > policy.version || template.applyId === policy.applyId;
}
