import { isJsonObject, listAt, stringAt, type Json, type JsonObject } from '../../json/value.ts';
import { healthy, progressing, readCondition, type ObjectCondition } from '../health.ts';
import { degraded, type Finding } from './finding.ts';
import { meaningOf, meaningOfType, namesError, wordsOf } from './words.ts';

/** Types that sum up the others. When one is True, the operator has already weighed its other conditions. */
const summaryTypes = /^(Ready|Available|Healthy|Compliant)$/i;

/** An object does not work while a condition of one of these types is False, whatever its summary says. */
const requiredTypes =
  /^(Ready|Available|Programmed|Accepted|Admitted|Valid|ResolvedRefs|Established|Installed|Deployed)$|(Healthy|Synced|Synchronized|Reconciled)$/i;

/** These types are False on an object that is idle or has finished. */
const activityTypes = /(Active|Running)$/;

const completionTypes = /^(Completed?|Finished|Succeeded)$/;
const terminalTypes = /^(Stalled|(\w+\.)?Terminal)$/;
const inProgressTypes = /(Progressing|^Reconciling|^RollingOut)$/;
const switchedOff = /\b(disabled|skipped|not (enabled|required|requested|needed|applicable|configured|used))\b/;
const isSwitchedOff = (reason: string) => switchedOff.test(wordsOf(reason).join(' '));

/** Some operators append to their conditions as to a log, in which only the last entry is current. */
function currentConditions(conditions: ObjectCondition[]): ObjectCondition[] {
  const latest = [...new Map(conditions.map((condition) => [condition.type, condition])).values()];
  const isLog = latest.length < conditions.length && conditions.every(({ status }) => status === 'True');
  return isLog ? conditions.slice(-1) : latest;
}

/** Reads conditions from a list, or from a map by type. If no entry has a status, the list is a log of states. */
export function conditionsIn(written: Json | undefined, generation: number): ObjectCondition[] {
  const entries = isJsonObject(written)
    ? Object.entries(written).map(([type, entry]) => ({ type, ...(isJsonObject(entry) ? entry : { status: entry }) }))
    : listAt(written).filter(isJsonObject);
  const typed: JsonObject[] = entries.filter((entry) => stringAt(entry, 'type'));
  if (typed.every(({ status, state, phase }) => (status ?? state ?? phase) === undefined))
    return typed.slice(-1).map((entry) => readCondition({ ...entry, status: 'True' }, generation));
  return currentConditions(typed.map((entry) => readCondition(entry, generation)));
}

/** Judges a condition that should be True and is not. Its reason tells a wait from a failure. */
function unmet({ type, status, reason, severity, text }: ObjectCondition): Finding {
  const meaning = meaningOf(reason);
  if (namesError(reason)) return degraded(text, true);
  if (meaning === 'rest') return { ...progressing(text), isAtRest: true };
  const isInProgress = meaning === 'progress' || severity === 'Info' || (reason === '' && completionTypes.test(type));
  return status !== 'False' || isInProgress ? progressing(text) : degraded(text);
}

function whenTrue({ type, reason, text }: ObjectCondition, claimsHealthy: boolean): Finding | undefined {
  const meaning = meaningOfType(type);
  if (meaning === 'failure' || meaning === 'absence') {
    // A working object is often warned of a deprecated field.
    if (claimsHealthy && /Warnings?$/.test(type)) return undefined;
    if (meaning === 'absence' && meaningOf(reason) === 'progress') return progressing(text);
    return { ...degraded(text, meaning === 'failure'), ...(terminalTypes.test(type) && { final: true }) };
  }
  if (meaning === 'rest') return { ...healthy(text), isAtRest: true };
  if (namesError(reason) && (meaning !== undefined || !claimsHealthy)) return degraded(text, true);
  if (meaning === 'success')
    return { ...healthy(text), isSummary: summaryTypes.test(type) || completionTypes.test(type) };
  // As on a Deployment, Progressing may stay True with a reason that says it is done.
  const isBusy = meaning === 'progress' && meaningOfType(reason) !== 'success';
  return isBusy && (!claimsHealthy || inProgressTypes.test(type)) ? progressing(text) : undefined;
}

function whenNotTrue(condition: ObjectCondition, claimsHealthy: boolean): Finding | undefined {
  const { type, status, reason, severity, text } = condition;
  const meaning = meaningOfType(type);
  if (meaning === 'failure' || meaning === 'absence' || meaning === 'rest') return undefined;
  if (summaryTypes.test(type)) return unmet(condition);
  if (isSwitchedOff(reason) || (claimsHealthy && severity === 'Info')) return undefined;
  if (namesError(reason)) return degraded(text, true);
  if (requiredTypes.test(type)) return claimsHealthy && status !== 'False' ? undefined : unmet(condition);
  const isExpected = (meaning === 'success' && !activityTypes.test(type)) || meaningOf(reason) === 'failure';
  return isExpected && !claimsHealthy ? unmet(condition) : undefined;
}

function findingOf(condition: ObjectCondition, claimsHealthy: boolean): Finding | undefined {
  const { type, status, stale, text } = condition;
  if (stale) {
    const isExpected = summaryTypes.test(type) || (!claimsHealthy && requiredTypes.test(type));
    return isExpected ? progressing(`Its ${type} condition is about an earlier change`) : undefined;
  }
  if (status === 'True') return whenTrue(condition, claimsHealthy);
  if (status === 'False' || status === 'Unknown') return whenNotTrue(condition, claimsHealthy);
  // The status is the operator's own word, as in `Available: Degraded`.
  const meaning = meaningOf(status);
  if (meaning === 'failure' || meaning === 'absence') return degraded(text, meaning === 'failure');
  return meaning === 'progress' ? progressing(text) : undefined;
}

/**
 * The findings in one list of conditions.
 * @param hasGoodPhase A phase beside the list reports health. A phase overrules fewer conditions than a True summary does.
 */
export function conditionFindings(conditions: readonly ObjectCondition[], hasGoodPhase = false): Finding[] {
  const [first] = conditions;
  if (first && conditions.every(({ stale }) => stale))
    return [progressing(`Its ${first.type} condition is about an earlier change`)];
  const trueCondition = (types: RegExp) =>
    conditions.find(({ type, status, stale }) => types.test(type) && status === 'True' && !stale);
  const hasSummary = trueCondition(summaryTypes) !== undefined;
  const claimsHealthy = ({ type }: ObjectCondition) => hasSummary || (hasGoodPhase && !/Ready$|^Complete/.test(type));
  // An idle or finished object says so in another condition or in its phase, so a lone False activity is a problem.
  const isOnlyCondition = conditions.length === 1 && !hasGoodPhase;
  const isInactive = first?.status === 'False' && activityTypes.test(first.type) && !isSwitchedOff(first.reason);
  if (isOnlyCondition && isInactive) return [unmet(first)];
  const findings = conditions
    .toSorted((a, b) => Number(summaryTypes.test(b.type)) - Number(summaryTypes.test(a.type)))
    .flatMap((condition) => findingOf(condition, claimsHealthy(condition)) ?? []);

  // While the controller reports that it is busy, a mere absence counts as progress, and no failure is final.
  const busy = trueCondition(/^(Reconciling|Issuing)$/);
  if (!busy) return findings;
  return findings.map(({ final: _final, ...finding }) =>
    finding.status === 'Degraded' && !finding.isError ? progressing(busy.text) : finding,
  );
}
