import { compareText, describeRef, kindJudgedBy, refOf, refOfKey } from '@flotilla/core';
import type {
  HealthRule,
  ObjectKey,
  PolicyExplanation,
  TargetStatus,
  TemplateExplanation,
  TemplateReasons,
} from '@flotilla/core';
import { currentReport } from '@flotilla/scheduler';
import { workKey, type HealthSource, type Reader } from '@flotilla/store';
import { objectsOfKind } from '../kinds/stored.ts';

function describeSource(source: HealthSource, key: ObjectKey, { policies }: TemplateReasons): string {
  const { group, kind } = refOfKey(key);
  const policy = policies.find(({ outcome }) => outcome === 'Governs')?.policy;
  if (source === 'ApplyPolicy') return policy ? describeRef(policy) : 'its ApplyPolicy';
  if (source === 'BuiltIn') return `the built-in rule for ${kind}`;
  if (source === 'Shipped') return `the shipped rule for ${kind}.${group}`;
  return source === 'Conventions' ? 'the conventions' : source;
}

/** The rule that decided each copy's health, as its agent reported it. */
export function healthRulesUsed(
  reader: Reader,
  key: ObjectKey,
  targets: readonly TargetStatus[],
  reasons: TemplateReasons,
): TemplateExplanation['judgedBy'] {
  return targets.flatMap(({ cluster, state }) => {
    const work = state === 'Unknown' ? undefined : reader.get('works', workKey(cluster, key));
    const source = work && currentReport(work)?.observed?.healthSource;
    return source ? { cluster, rule: describeSource(source, key, reasons) } : [];
  });
}

/** A HealthRule governs every template of its kind. */
export function explainHealthRule(reader: Reader, rule: HealthRule): PolicyExplanation {
  const templates = objectsOfKind(reader, kindJudgedBy(rule.spec))
    .sort((a, b) => compareText(a.key, b.key))
    .map(({ key }) => ({ template: refOfKey(key), outcome: 'Governs' as const, reason: 'it is of that kind' }));
  return { subject: 'policy', ...refOf(rule), templates, clusters: [] };
}
