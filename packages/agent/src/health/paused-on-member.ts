import { isBuiltInGroup, isKind, kinds, progressing, requestToRest } from '@flotilla/core';
import type { GroupKind, JsonObject } from '@flotilla/core';
import type { Verdict } from './judge.ts';

/**
 * A Job that a queue holds back has not run, and an operator that was paused on the member has not seen the template.
 * Neither is drift, since the template does not set the field. Other workloads show by their pods what they run.
 */
export function discountPauseOnMember(
  kind: GroupKind,
  live: JsonObject,
  manifest: JsonObject,
  verdict: Verdict,
): Verdict {
  const { health, source } = verdict;
  const isByUsualRule = source === 'BuiltIn' || source === 'Conventions';
  const hasNoPodsToShow = isKind(kind, kinds.job) || !isBuiltInGroup(kind.group);
  const isPausedOnMember = health.resting && requestToRest(live) && !requestToRest(manifest);
  return isPausedOnMember && isByUsualRule && hasNoPodsToShow
    ? { source, health: progressing(`${health.reason}, which its template does not ask for`) }
    : verdict;
}
