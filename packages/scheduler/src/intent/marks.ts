import { markedStrategyOf, type ApplyRules, type Resource } from '@flotilla/core';

/** A mark such as Flux's `ssa: IfNotPresent` goes before a policy's strategy, unless that one writes even less. */
export function withMarkedRules(rules: ApplyRules, template: Resource | undefined): ApplyRules {
  const marked = template && markedStrategyOf(template);
  return marked && rules.strategy !== 'ReadOnly' ? { ...rules, strategy: marked.strategy } : rules;
}
