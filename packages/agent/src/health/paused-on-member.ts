import { isBuiltInGroup, isKind, kinds, progressing, requestToRest } from '@flotilla/core';
import type { GroupKind, JsonObject } from '@flotilla/core';
import type { Verdict } from './judge.ts';

/**
 * Turns Healthy into Progressing for a Job or custom resource that was paused on the member and not by its template: a
 * queued Job has not run, and a paused operator has not seen the template. The pause is not drift, since the template
 * does not set the field. Other workloads are exempt, as their pods show what they run.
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
