import {
  created,
  describeRef,
  field,
  healthRuleProblems,
  healthRuleSpecSchema,
  hubKinds,
  isKind,
  kindJudgedBy,
  named,
  refOf,
} from '@flotilla/core';
import type { HealthRule } from '@flotilla/core';
import type { KindDescriptor } from '../descriptor.ts';

export const healthRule: KindDescriptor = {
  names: hubKinds.healthRule,
  description:
    'Says when objects of one kind are healthy, on every cluster, in place of the built-in rule. For admins.',
  columns: {
    usual: { ...named, GROUP: field('spec', 'group'), KIND: field('spec', 'kind'), ...created },
    wide: { 'HEALTHY-WHEN': field('spec', 'healthyWhen'), 'FAILED-WHEN': field('spec', 'failedWhen') },
  },
  rights: { write: 'admin' },
  spec: healthRuleSpecSchema,
  validate: healthRuleProblems,
  hasExpressions: true,
  fields: {
    'spec.group': 'The API group of the kind, without a version. Leave it out for the core group.',
    'spec.kind': 'The kind that it judges. A kind has at most one HealthRule.',
    'spec.message': 'A CEL expression that gives the text to show as the reason, such as status.message.',
  },

  validateAmong(rule: HealthRule, others: HealthRule[]) {
    const other = others.find(({ spec }) => isKind(kindJudgedBy(spec), kindJudgedBy(rule.spec)));
    if (!other) return [];
    const message = `already has a rule, HealthRule/${other.metadata.name}; change that one, or delete it first`;
    return [{ path: ['spec', 'kind'], message }];
  },

  /** A misspelt kind or group cannot be refused, since the kind's CRD may come later. */
  warnings(rule: HealthRule, isKnownKind) {
    const judged = kindJudgedBy(rule.spec);
    if (isKnownKind(judged)) return [];
    const group = judged.group ? `the group ${judged.group}` : 'the core group';
    return [
      `${describeRef(refOf(rule))} judges nothing yet: neither the hub nor a member knows ${judged.kind} in ${group}`,
    ];
  },
};
