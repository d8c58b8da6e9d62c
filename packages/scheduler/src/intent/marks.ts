import { markedStrategyOf, type ApplyRules, type Resource } from '@flotilla/core';

/** A mark such as Flux's `ssa: IfNotPresent` overrides a policy's strategy, unless the strategy is ReadOnly. */
export function withMarkedRules(rules: ApplyRules, template: Resource | undefined): ApplyRules {
  const marked = template && markedStrategyOf(template);
  return marked && rules.strategy !== 'ReadOnly' ? { ...rules, strategy: marked.strategy } : rules;
}
