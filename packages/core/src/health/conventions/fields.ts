import { stringifyJson } from '../../json/text.ts';
import { isJsonObject, stringAt, type Json, type JsonObject } from '../../json/value.ts';
import { healthy, progressing, resting } from '../health.ts';
import { degraded, type Finding } from './finding.ts';
import { meaningOf, meaningOfType, namesError, wordsOf } from './words.ts';

/* The patterns are for a field's name in lower-case words: `stageStatus` is `stage status`. */
const stateField = /\b(phase|state|status|health|result|outcome|stage|compliant|condition)$/;
const mainStateField = /^(current |overall )?(phase|state|status|health)( status)?$/;
const errorField =
  /\b(err|errors?|failures?|failed)( (message|msg|reason|description|details|code|count))?s?$|^(failed|errored|invalid|unhealthy) \w+s$/;
const readyField =
  /^(is )?(ready( to use)?|healthy|available|valid|synced|reconciled|deployed|installed|succeeded|success(ful)?)$/;
const messageField = /^(last |status )?(message|reason|description)$/;

/** These values mean failure in any field. `error` and `Fail` are left out, as they may be a log level or a policy. */
const failureValue = /^(failed|faulted|degraded|unhealthy)$/i;

/** A field about what is wanted, allowed or past, and not about the present. */
export const nonCurrentField = /^(desired|target|expected|max|allowed|ignore|prev|previous|old)\b|\b(history|events)$/;

const maxStateLength = 100;

function isSet(value: Json): boolean {
  if (typeof value === 'string') return !/^(|none|false|0|null|nil|<nil>|ok|n\/a)$/i.test(value);
  if (typeof value !== 'object' || value === null) return Boolean(value);
  return Object.values(value).some((part) => part !== undefined && isSet(part));
}

function ofState(value: string, text: string, isMain: boolean, claimsHealthy: boolean): Finding | undefined {
  const meaning = meaningOf(value);
  if (meaning === 'failure') return degraded(text, true);
  if (meaning === 'success') return { ...healthy(text), isSummary: isMain };
  if (meaning === undefined || (claimsHealthy && !isMain)) return undefined;
  if (meaning === 'absence') return degraded(text);
  if (meaning === 'progress') return progressing(text);
  // A pause is always deliberate, but a stopped object may have stopped by itself.
  const health = isMain && /stopped|halted/i.test(value) ? progressing(text) : resting(text);
  return { ...health, isAtRest: true, isSummary: isMain };
}

function ofFlag(name: string, isOn: boolean, text: string, isTop: boolean): Finding | undefined {
  if (readyField.test(name)) return isOn ? { ...healthy(text), isSummary: isTop } : progressing(text);
  const meaning = meaningOfType(name);
  return isOn && (meaning === 'failure' || meaning === 'absence') ? degraded(text, meaning === 'failure') : undefined;
}

function shown(value: Json): string {
  const detail = isJsonObject(value) ? stringAt(value, 'message') : stringAt(value);
  return detail ?? stringifyJson(value);
}

/**
 * The findings in the plain fields of a status, or of one part of it.
 * @param claimsHealthy The operator reports the whole object as healthy. Only an explicit failure overrules that.
 */
export function fieldFindings(part: JsonObject, isTop: boolean, claimsHealthy: boolean): Finding[] {
  const message = stringAt(part, 'message') || stringAt(part, 'reason');
  const weighsDetails = isTop || !claimsHealthy;
  return Object.entries(part).flatMap(([key, value = null]): Finding | Finding[] => {
    const name = wordsOf(key).join(' ');
    if (nonCurrentField.test(name) || (claimsHealthy && name.startsWith('last '))) return [];
    if (typeof value === 'boolean' || (typeof value === 'string' && /^(true|false)$/i.test(value))) {
      return (weighsDetails && ofFlag(name, /true/i.test(String(value)), `${key} is ${value}`, isTop)) || [];
    }
    if (errorField.test(name) && isSet(value) && (weighsDetails || namesError(shown(value)))) {
      // A count of failures may include attempts that a success has followed.
      const isCount = !Number.isNaN(Number(shown(value)));
      return isCount && claimsHealthy ? [] : degraded(`${key}: ${shown(value)}`, true);
    }
    if (typeof value !== 'string') return [];
    if (messageField.test(name))
      return isTop && !claimsHealthy && namesError(value) ? degraded(`${key}: ${value}`, true) : [];
    const isState = stateField.test(name) || (isTop && failureValue.test(value));
    if (!isState || value.length > maxStateLength) return [];
    const text = [`${key} is ${value}`, message].filter(Boolean).join(': ');
    return ofState(value, text, isTop && mainStateField.test(name), claimsHealthy) ?? [];
  });
}
