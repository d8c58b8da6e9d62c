import { isJsonObject, listAt, stringAt, type Json, type JsonObject } from '../../json/value.ts';
import { healthy, progressing, readCondition, type ObjectCondition } from '../health.ts';
import { degraded, type Finding } from './finding.ts';
import { meaningOf, meaningOfType, namesError, wordsOf } from './words.ts';

/** When one of these is True, the operator has weighed its other conditions already. */
const summaries = /^(Ready|Available|Healthy|Compliant)$/i;

/** An object does not work while one of these is False, whatever its summary says. */
const essentials =
  /^(Ready|Available|Programmed|Accepted|Admitted|Valid|ResolvedRefs|Established|Installed|Deployed)$|(Healthy|Synced|Synchronized|Reconciled)$/i;

/** These are False on whatever is idle or has finished. */
const activities = /(Active|Running)$/;

const endings = /^(Completed?|Finished|Succeeded)$/;
const givenUp = /^(Stalled|(\w+\.)?Terminal)$/;
const underWay = /(Progressing|^Reconciling|^RollingOut)$/;
const switchedOff = /\b(disabled|skipped|not (enabled|required|requested|needed|applicable|configured|used))\b/;

/** Some operators append to their conditions as to a log, in which only the last entry still holds. */
function inForce(conditions: ObjectCondition[]): ObjectCondition[] {
  const latest = [...new Map(conditions.map((condition) => [condition.type, condition])).values()];
  const isLog = latest.length < conditions.length && conditions.every(({ status }) => status === 'True');
  return isLog ? conditions.slice(-1) : latest;
}

/** From a list, or from a map by type. Where no entry has a status, the list is a log of states. */
export function conditionsIn(written: Json | undefined, generation: number): ObjectCondition[] {
  const entries = isJsonObject(written)
    ? Object.entries(written).map(([type, entry]) => ({ type, ...(isJsonObject(entry) ? entry : { status: entry }) }))
    : listAt(written).filter(isJsonObject);
  const typed: JsonObject[] = entries.filter((entry) => stringAt(entry, 'type'));
  if (typed.every(({ status, state, phase }) => (status ?? state ?? phase) === undefined))
    return typed.slice(-1).map((entry) => readCondition({ ...entry, status: 'True' }, generation));
  return inForce(typed.map((entry) => readCondition(entry, generation)));
}

/** A condition that ought to be True and is not. Its reason tells a wait from a fault. */
function unmet({ type, status, reason, severity, text }: ObjectCondition): Finding {
  const meaning = meaningOf(reason);
  if (namesError(reason)) return degraded(text, true);
  if (meaning === 'rest') return { ...progressing(text), isAtRest: true };
  const isOnItsWay = meaning === 'progress' || severity === 'Info' || (reason === '' && endings.test(type));
  return status !== 'False' || isOnItsWay ? progressing(text) : degraded(text);
}

function whenTrue({ type, reason, text }: ObjectCondition, isVouchedFor: boolean): Finding | undefined {
  const meaning = meaningOfType(type);
  if (meaning === 'failure' || meaning === 'absence') {
    // A working object is often warned of a deprecated field.
    if (isVouchedFor && /Warnings?$/.test(type)) return undefined;
    if (meaning === 'absence' && meaningOf(reason) === 'progress') return progressing(text);
    return { ...degraded(text, meaning === 'failure'), ...(givenUp.test(type) && { final: true }) };
  }
  if (meaning === 'rest') return { ...healthy(text), isAtRest: true };
  if (namesError(reason) && (meaning !== undefined || !isVouchedFor)) return degraded(text, true);
  if (meaning === 'success') return { ...healthy(text), isSummary: summaries.test(type) || endings.test(type) };
  // As on a Deployment, Progressing may stay True with a reason that says it is done.
  const isBusy = meaning === 'progress' && meaningOfType(reason) !== 'success';
  return isBusy && (!isVouchedFor || underWay.test(type)) ? progressing(text) : undefined;
}

function whenNotTrue(condition: ObjectCondition, isVouchedFor: boolean): Finding | undefined {
  const { type, status, reason, severity, text } = condition;
  const meaning = meaningOfType(type);
  if (meaning === 'failure' || meaning === 'absence' || meaning === 'rest') return undefined;
  if (summaries.test(type)) return unmet(condition);
  if (switchedOff.test(wordsOf(reason).join(' ')) || (isVouchedFor && severity === 'Info')) return undefined;
  if (namesError(reason)) return degraded(text, true);
  if (essentials.test(type)) return isVouchedFor && status !== 'False' ? undefined : unmet(condition);
  const isAwaited = (meaning === 'success' && !activities.test(type)) || meaningOf(reason) === 'failure';
  return isAwaited && !isVouchedFor ? unmet(condition) : undefined;
}

function findingOf(condition: ObjectCondition, isVouchedFor: boolean): Finding | undefined {
  const { type, status, stale, text } = condition;
  if (stale) {
    const isAwaited = summaries.test(type) || (!isVouchedFor && essentials.test(type));
    return isAwaited ? progressing(`Its ${type} condition is about an earlier change`) : undefined;
  }
  if (status === 'True') return whenTrue(condition, isVouchedFor);
  if (status === 'False' || status === 'Unknown') return whenNotTrue(condition, isVouchedFor);
  // A word of the operator's own, as in `Available: Degraded`.
  const meaning = meaningOf(status);
  if (meaning === 'failure' || meaning === 'absence') return degraded(text, meaning === 'failure');
  return meaning === 'progress' ? progressing(text) : undefined;
}

/**
 * What one list of conditions says.
 * @param hasGoodPhase Beside the list, a phase says that all is well. That excuses less than a summary among them does.
 */
export function conditionFindings(conditions: readonly ObjectCondition[], hasGoodPhase = false): Finding[] {
  const [first] = conditions;
  if (first && conditions.every(({ stale }) => stale))
    return [progressing(`Its ${first.type} condition is about an earlier change`)];
  const holds = (types: RegExp) =>
    conditions.find(({ type, status, stale }) => types.test(type) && status === 'True' && !stale);
  const hasSummary = holds(summaries) !== undefined;
  const isVouchedFor = ({ type }: ObjectCondition) => hasSummary || (hasGoodPhase && !/Ready$|^Complete/.test(type));
  // What is idle or has finished says so in another condition, or in its phase.
  const isAllItSays = conditions.length === 1 && !hasGoodPhase;
  if (
    isAllItSays &&
    first?.status === 'False' &&
    activities.test(first.type) &&
    !switchedOff.test(wordsOf(first.reason).join(' '))
  )
    return [unmet(first)];
  const findings = conditions
    .toSorted((a, b) => Number(summaries.test(b.type)) - Number(summaries.test(a.type)))
    .flatMap((condition) => findingOf(condition, isVouchedFor(condition)) ?? []);

  // While its controller says that it is at work, what is merely missing is on its way, and nothing is given up.
  const busy = holds(/^(Reconciling|Issuing)$/);
  if (!busy) return findings;
  return findings.map(({ final: _final, ...finding }) =>
    finding.status === 'Degraded' && !finding.isError ? progressing(busy.text) : finding,
  );
}
