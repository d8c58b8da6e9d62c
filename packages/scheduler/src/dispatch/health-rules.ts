import { compareText, hubKinds, isHealthRule, kindKey, type NamedHealthRule } from '@flotilla/core';
import type { Reader } from '@flotilla/store';

/** The hub's HealthRules, by name. */
export function healthRulesIn(reader: Reader): NamedHealthRule[] {
  return reader
    .find('objects', 'kind', kindKey(hubKinds.healthRule))
    .flatMap(({ body }) => (isHealthRule(body) ? { ...body.spec, name: body.metadata.name } : []))
    .sort((a, b) => compareText(a.name, b.name));
}
