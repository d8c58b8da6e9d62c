import {
  describeRef,
  hubKinds,
  invalidField,
  isHealthRule,
  isKind,
  kindJudgedBy,
  kindKey,
  refOf,
  type Resource,
} from '@flotilla/core';
import type { Change, Reader } from '@flotilla/store';
import { KindRegistry } from '../kinds/registry.ts';

/** It goes by the outcome of the whole transaction, so one apply may replace a rule with one of another name. */
export function requireOneHealthRulePerKind(reader: Reader, changes: readonly Change[]): void {
  for (const change of changes) {
    const rule = change.table === 'objects' ? change.after?.body : undefined;
    if (!rule || !isHealthRule(rule)) continue;
    const rival = reader
      .find('objects', 'kind', kindKey(hubKinds.healthRule))
      .find(
        ({ key, body }) =>
          key !== change.key && isHealthRule(body) && isKind(kindJudgedBy(body.spec), kindJudgedBy(rule.spec)),
      );
    if (!rival) continue;
    const message = `already has a rule, HealthRule/${rival.body.metadata.name}; change that one, or delete it first`;
    throw invalidField(describeRef(refOf(rule)), ['spec', 'kind'], message);
  }
}

/** The kind's CRD may come later, so a misspelt kind or group cannot be refused. */
export function healthRuleWarnings(reader: Reader, body: Resource): string[] {
  if (!isHealthRule(body)) return [];
  const judged = kindJudgedBy(body.spec);
  if (new KindRegistry(reader).find(judged)) return [];
  const group = judged.group ? `the group ${judged.group}` : 'the core group';
  return [
    `${describeRef(refOf(body))} judges nothing yet: neither the hub nor a member knows ${judged.kind} in ${group}`,
  ];
}
