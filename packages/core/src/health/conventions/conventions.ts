import { mapAt, numberAt, stringAt, type JsonObject } from '../../json/value.ts';
import { asGeneration, generationOf, notYetObserved, progressing, resting, severity, type Health } from '../health.ts';
import { conditionFindings, conditionsIn } from './conditions.ts';
import { countFindings } from './counts.ts';
import { fieldFindings } from './fields.ts';
import { hasHealthySummary, type Finding } from './finding.ts';
import { partsOf } from './parts.ts';
import { requestToRest } from './resting.ts';
import { wordsOf } from './words.ts';

/** A run that has succeeded still lists the steps that failed and were tried again. */
const succeeded = /^(Succeeded|Successful|Completed?)$/i;

function findingsIn(live: JsonObject): Finding[] {
  const status = typeof live.status === 'string' ? { status: live.status } : mapAt(live, 'status');
  const generation = generationOf(live);
  const hasGoodPhase = hasHealthySummary(fieldFindings(status, true, false));
  const lists = Object.keys(status).filter((key) => /conditions?$/i.test(key));
  const conditions = lists.flatMap((key) => conditionFindings(conditionsIn(status[key], generation), hasGoodPhase));
  const claimsHealthy = hasGoodPhase || hasHealthySummary(conditions);
  const own = [
    ...conditions,
    ...fieldFindings(status, true, claimsHealthy),
    ...countFindings(status, mapAt(live, 'spec'), claimsHealthy),
  ];
  if (succeeded.test(stringAt(status, 'phase') ?? '')) return own;

  const nested = partsOf(status, generation).flatMap(({ label, value }) => {
    const ofConditions = conditionFindings(conditionsIn(value.conditions, generation), claimsHealthy);
    const isExpected = !claimsHealthy && Array.isArray(value.conditions) && value.conditions.length === 0;
    return [
      ...(isExpected && value.controllerName ? [progressing('it has no conditions yet')] : []),
      ...ofConditions.filter((finding) => !claimsHealthy || finding.status === 'Degraded'),
      ...fieldFindings(value, false, claimsHealthy || hasHealthySummary(ofConditions)),
      ...(claimsHealthy ? [] : countFindings(value, {}, false)),
    ].map(({ final: _final, ...finding }) => ({ ...finding, isSummary: false, reason: `${label}: ${finding.reason}` }));
  });
  return [...own, ...nested];
}

const generationFields =
  /^(last |latest )?(observed|reconciled|applied|synced|processed|handled|seen) generation$|^generation (observed|reconciled)$|^last generation$/;

/** The generation that a status is about. Undefined if the status does not say. */
function observedGenerationOf(live: JsonObject): number | undefined {
  const generations = Object.entries(mapAt(live, 'status')).flatMap(([key, value]) =>
    generationFields.test(wordsOf(key).join(' ')) ? (asGeneration(value) ?? []) : [],
  );
  return generations.length > 0 ? Math.max(...generations) : undefined;
}

function worstOf(findings: readonly Finding[]): Health | undefined {
  const rank = (finding: Finding) =>
    severity(finding) * 8 + (finding.final ? 4 : 0) + (finding.isError ? 2 : 0) + (finding.isSummary ? 1 : 0);
  const [worst] = findings.toSorted((a, b) => rank(b) - rank(a));
  if (!worst) return undefined;
  const { isError: _isError, isSummary: _isSummary, isAtRest: _isAtRest, ...health } = worst;
  return health;
}

/** A paused controller observes no generation and makes no progress, so only failures count against a resting object. */
function whileResting(live: JsonObject, request: string, findings: readonly Finding[]): Health {
  const isStopped = findings.some(({ isAtRest }) => isAtRest);
  const failures = findings.filter(({ status, isError }) => status === 'Degraded' && (isError || !isStopped));
  // A workload with an update strategy counts its updated replicas, and may leave out a zero.
  const { strategy, updateStrategy } = mapAt(live, 'spec');
  const updated = numberAt(live, 'status', 'updatedReplicas') ?? ((strategy ?? updateStrategy) ? 0 : undefined);
  const hasOnlyOldPods = updated === 0 && Boolean(numberAt(live, 'status', 'replicas'));
  return worstOf(failures) ?? resting(`It rests, since ${request}`, hasOnlyOldPods);
}

/** The health of a kind with no rule, by common conventions for writing a status. Undefined if the status does not tell. */
export function healthByConventions(live: JsonObject): Health | undefined {
  const findings = findingsIn(live);
  const isStale = (observedGenerationOf(live) ?? Infinity) < generationOf(live);
  const request = requestToRest(live);
  if (!request) return isStale ? notYetObserved : worstOf(findings);
  const health = whileResting(live, request, findings);
  // A failure of an earlier generation is not final for this generation.
  return isStale && health.status === 'Degraded' ? { status: 'Degraded', reason: health.reason } : health;
}
