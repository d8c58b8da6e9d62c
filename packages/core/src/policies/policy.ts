import type { Resource } from '../objects/resource.ts';
import { isApplyPolicy, type ApplyPolicy } from './apply.ts';
import { isPropagationPolicy, type PropagationPolicy } from './propagation.ts';

/** Any policy that selects templates. */
export type Policy = PropagationPolicy | ApplyPolicy;

export function isPolicy(resource: Resource): resource is Policy {
  return isPropagationPolicy(resource) || isApplyPolicy(resource);
}
