import { evaluateCel } from '../expressions/cel.ts';
import { judge } from './judge.ts';
import { shippedRules } from './shipped-rules.ts';

function evaluate(expression, object) {
  const result = evaluateCel(expression, object);
  return 'value' in result ? result.value : result;
}

const cel = { verdict: evaluate, text: evaluate };

/** Judges an object of generation 1 in this thread. The kind is given as `Kind.group`. */
export function verdictOn(name, { spec = {}, status }, rules = {}) {
  const [kind, ...group] = name.split('.');
  const live = { metadata: { generation: 1 }, spec, ...(status && { status }) };
  return judge({ kind, group: group.join('.') }, live, { policy: {}, ofHub: [], shipped: shippedRules, ...rules }, cel);
}
