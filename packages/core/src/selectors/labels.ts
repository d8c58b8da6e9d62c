import { z } from 'zod';
import { Fault } from '../fault.ts';
import { labelKey, labelValue } from '../objects/names.ts';
import type { Labels } from '../objects/resource.ts';

const requirementSchema = z
  .strictObject({
    key: labelKey,
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(labelValue).nullish(),
  })
  .refine(({ operator, values }) => operator.endsWith('In') === Boolean(values?.length), {
    path: ['values'],
    message: 'is required for In and NotIn, and must be empty for Exists and DoesNotExist',
  });

export const labelSelectorSchema = z.strictObject({
  matchLabels: z.record(labelKey, labelValue).nullish(),
  matchExpressions: z.array(requirementSchema).nullish(),
});

export type LabelSelector = z.infer<typeof labelSelectorSchema>;
type Requirement = z.infer<typeof requirementSchema>;

/** An empty or absent selector matches everything. */
export function matchesLabels(selector: LabelSelector | null | undefined, labels: Labels = {}): boolean {
  const valueOf = (key: string) => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    Object.entries(selector?.matchLabels ?? {}).every(([key, value]) => valueOf(key) === value) &&
    (selector?.matchExpressions ?? []).every(({ key, operator, values }) => {
      const value = valueOf(key);
      const found = value !== undefined && (!operator.endsWith('In') || Boolean(values?.includes(value)));
      return found === (operator === 'In' || operator === 'Exists');
    })
  );
}

function readRequirement(term: string): Requirement {
  const set = /^(\S+)\s+(in|notin)\s*\((.*)\)$/.exec(term);
  if (set) {
    const [, key = '', operator, values = ''] = set;
    const items = values.split(',').map((value) => value.trim());
    return { key, operator: operator === 'in' ? 'In' : 'NotIn', values: items };
  }
  const equality = /^([^=!]+)(==|=|!=)(.*)$/.exec(term);
  if (equality) {
    const [, key = '', operator, value = ''] = equality;
    return { key: key.trim(), operator: operator === '!=' ? 'NotIn' : 'In', values: [value.trim()] };
  }
  return term.startsWith('!')
    ? { key: term.slice(1).trim(), operator: 'DoesNotExist' }
    : { key: term, operator: 'Exists' };
}

/** Reads kubectl's `-l` syntax: `env=prod,tier in (gold,silver),!legacy`. */
export function parseLabelSelector(text: string): LabelSelector {
  if (text.trim() === '') return {};
  const matchExpressions = text.split(/,(?![^(]*\))/).map((term) => {
    const requirement = requirementSchema.safeParse(readRequirement(term.trim()));
    if (requirement.success) return requirement.data;
    throw new Fault(
      'BadRequest',
      `Cannot read ${JSON.stringify(term)} in a label selector. Write key=value, key!=value, key in (a,b), key or !key.`,
    );
  });
  return { matchExpressions };
}
