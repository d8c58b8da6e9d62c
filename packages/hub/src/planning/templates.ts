import { compareText, describeKey, refOfKey, sameRecord } from '@flotilla/core';
import type { Move, ObjectKey, PlannedTemplate } from '@flotilla/core';
import { wantedClusters } from '@flotilla/scheduler';
import type { Binding } from '@flotilla/store';
import { sharesOf } from '../status/shares.ts';
import type { Forecast } from './forecast.ts';
import type { Transition } from './transitions.ts';

function requiredOn(binding: Binding | undefined): string[] {
  return binding?.required?.flatMap(({ cluster, lapsed }) => (lapsed ? [] : cluster)) ?? [];
}

/** The clusters on which a template is wanted, each with its share if replicas are divided. */
function wantedShares(binding: Binding | undefined): Map<string, number | undefined> {
  if (!binding) return new Map();
  const shares = sharesOf(binding);
  return new Map(wantedClusters(binding).map((cluster) => [cluster, shares.get(cluster)]));
}

function movesBetween(earlier: Binding | undefined, later: Binding | undefined): Move[] {
  const [was, is] = [wantedShares(earlier), wantedShares(later)];
  return [...new Set([...was.keys(), ...is.keys()])].sort(compareText).flatMap((cluster): Move[] => {
    const [before, after] = [was.get(cluster), is.get(cluster)];
    if (was.has(cluster) !== is.has(cluster))
      return [{ cluster, change: is.has(cluster) ? 'added' : 'removed', before, after }];
    return before === after ? [] : [{ cluster, change: 'scaled', before, after }];
  });
}

function claimantOf(binding: Binding | undefined): ObjectKey | undefined {
  return binding?.state === 'Orphaned' ? undefined : binding?.policy;
}

function whyAffected(was: Binding | undefined, is: Binding | undefined, moves: readonly Move[]): string {
  const [earlier, later] = [claimantOf(was), claimantOf(is)];
  if (earlier !== later) return later ? `${describeKey(later)} claims it` : `${describeKey(earlier ?? '')} drops it`;
  if (!sameRecord(requiredOn(was), requiredOn(is))) return 'it follows a workload that depends on it';
  return moves.length > 0 ? 'its placement changes' : 'a policy or a cluster that bears on it changes';
}

/** The templates that move or get another policy, and those that the change affects without editing them. */
export function templatesOf(
  { before, after, templates }: Forecast,
  transitions: readonly Transition[],
): PlannedTemplate[] {
  const reached = new Set(transitions.flatMap(({ template, isRetry }) => (isRetry ? [] : template)));
  return [...templates].sort(compareText).flatMap((key) => {
    const [was, is] = [before.state.get('bindings', key), after.state.get('bindings', key)];
    const moves = movesBetween(was, is);
    const [earlier, later] = [claimantOf(was), claimantOf(is)];
    const isEdited = before.state.get('objects', key)?.body !== after.state.get('objects', key)?.body;
    if (moves.length === 0 && earlier === later && (isEdited || !reached.has(key))) return [];
    const refTo = (policy: ObjectKey | undefined) => (policy === undefined ? undefined : refOfKey(policy));
    return {
      ...refOfKey(key),
      draggedBy: isEdited ? undefined : whyAffected(was, is, moves),
      policy: earlier === later ? undefined : { before: refTo(earlier), after: refTo(later) },
      moves,
    };
  });
}
