import type { Resource } from '../objects/resource.ts';
import { isApplyPolicy, type ApplyPolicy } from './apply.ts';
import { isOverridePolicy, type OverridePolicy } from './override.ts';
import { isPropagationPolicy, type PropagationPolicy } from './propagation.ts';
import { isRolloutPolicy, type RolloutPolicy } from './rollout.ts';

/** Any policy that selects templates. */
export type Policy = PropagationPolicy | OverridePolicy | ApplyPolicy | RolloutPolicy;

export function isPolicy(resource: Resource): resource is Policy {
  return (
    isPropagationPolicy(resource) || isOverridePolicy(resource) || isApplyPolicy(resource) || isRolloutPolicy(resource)
  );
}
