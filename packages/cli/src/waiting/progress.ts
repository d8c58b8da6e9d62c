import { count, describeRef, whyHealthIsUnreliable, someOf, keyOf, type ObjectOutcome } from '@flotilla/core';
import type { FleetStatus, WaitReason, WorkState } from '@flotilla/core';
import type { ActionRequired } from '../action-required.ts';
import { describeHealth, describePlacement, describeTarget, memberWarnings } from '../output/status.ts';
import type { Blockers } from './blockers.ts';

export interface Progress {
  verdict: 'waiting' | 'done' | 'failed' | 'superseded' | ActionRequired;
  /** One line on how far the change has got. */
  summary: string;
  failures: string[];
  /** What is still awaited. Entries with a reason come first. */
  outstanding: string[];
  /** Printed as warnings, even on success. */
  notes: string[];
}

/** A failure ends the wait only once nothing else is in progress, so that all failures are reported together. */
export function evaluateProgress(
  { clusters, templates }: FleetStatus,
  maxUnreachable: number,
  untilHealthy = false,
  blockers: Blockers = { moving: [], stalled: [], failures: [], notes: [] },
): Progress {
  const copies = templates.flatMap((template) =>
    template.targets.map((target) => ({
      ...target,
      text: describeTarget(template, target),
      healthText: describeHealth(template, target),
      where: `${describeRef(template)} on ${target.cluster}`,
    })),
  );
  // Ignore copies that are moving off a cluster: that takes time, and the cluster may never answer again.
  const targets = copies.filter(({ leaving }) => leaving === undefined);
  const waitingFor = (...kinds: WaitReason['kind'][]) =>
    targets.filter(({ hold }) => kinds.some((kind) => kind === hold)).map(({ text }) => text);
  const inState = (...states: WorkState[]) => targets.filter(({ state }) => states.includes(state));
  const texts = (...states: WorkState[]) => inState(...states).map(({ text }) => text);
  const placed = (placement: string) =>
    templates.filter((template) => template.placement === placement).map(describePlacement);

  const unreachable = [...new Set(inState('Unknown').map(({ cluster }) => cluster))];
  // Whatever --max-unreachable allows, --wait=healthy needs at least one cluster to show the change healthy.
  const lacksEvidence =
    untilHealthy && inState('Applied').length === 0 && templates.some(({ placement }) => placement !== 'Deleted');
  const isTolerated = unreachable.length <= maxUnreachable && !lacksEvidence;
  const unhealthy = inState('Applied').filter(({ health }) => untilHealthy && health?.status !== 'Healthy');
  // A removal that waits for its replacement to be healthy would wait for ever if the replacement has failed.
  const awaitsHealth = untilHealthy || targets.some(({ hold }) => hold === 'Replacement');
  const failedForGood = inState('Applied').filter(({ health }) => awaitsHealth && health?.final);
  // A suspended copy counts as applied, but its health is no evidence about this content.
  const unproven = inState('Applied').flatMap(({ where, suspended, drift, notKept }) => {
    const reason = whyHealthIsUnreliable({ suspended: untilHealthy && suspended, drift, notKept });
    return reason ? `${where}: ${reason}, so it does not show this content` : [];
  });
  const resting = inState('Applied').filter(({ health }) => untilHealthy && health?.resting);
  const failures = [
    ...blockers.failures,
    ...texts('Failed'),
    ...waitingFor('OverrideFailed', 'Suspended'),
    ...placed('NoCluster'),
    ...failedForGood.map(({ healthText }) => healthText),
    ...unproven,
  ];
  const underWay = [...placed('Scheduling'), ...texts('Pending')];
  const isMoving = underWay.length + blockers.moving.length > 0;
  const outstanding = [
    ...blockers.moving,
    ...blockers.stalled,
    ...texts('Retrying', 'Waiting'),
    ...waitingFor('Prerequisite', 'Replacement'),
    ...(isTolerated ? [] : texts('Unknown')),
    ...unhealthy.filter(({ health }) => !health?.final).map(({ healthText }) => healthText),
    ...texts('Removing'),
    ...waitingFor('Rollout'),
    ...underWay,
  ];
  const skipped = clusters.filter(({ name }) => isTolerated && unreachable.includes(name));

  const applied = inState('Applied').filter(({ orphaned }) => !orphaned);
  const reached = [...new Set(applied.map(({ cluster }) => cluster))];
  const outcome = failures.length > 0 ? 'failed' : (blockers.actionRequired ?? 'done');
  const isFinal = outcome === 'done' ? outstanding.length === 0 : !isMoving;
  return {
    verdict: isFinal ? outcome : 'waiting',
    summary: isFinal
      ? `${count(applied.length, 'copy', 'copies')} ${untilHealthy ? 'healthy' : 'applied'} on ${count(reached.length, 'cluster')}${reached.length > 0 ? `: ${someOf(reached, 5)}` : ''}`
      : `${applied.filter((target) => !untilHealthy || target.health?.status === 'Healthy').length} ${untilHealthy ? 'healthy' : 'applied'}, ${outstanding.length} to go${failures.length > 0 ? `, ${failures.length} failed` : ''}`,
    failures,
    outstanding,
    notes: [
      ...blockers.notes,
      ...templates.flatMap(memberWarnings),
      ...resting.map(({ where, health }) => `${where} rests: ${health?.reason}`),
      ...texts('Left'),
      ...placed('Dormant'),
      ...targets.filter(({ orphaned }) => orphaned).map(({ text }) => text),
      ...skipped.map(({ name, message }) => `Did not wait for ${name}: ${message}`),
    ],
  };
}

/** Lists the objects of this change that later changes have replaced. Their status says nothing about this change. */
export function supersessions(own: readonly ObjectOutcome[], { superseded = [] }: FleetStatus): string[] {
  const outcomes = new Map(superseded.length > 0 ? own.map((object) => [keyOf(object), object.outcome]) : []);
  return superseded.flatMap(({ how, by, ...ref }) => {
    const outcome = outcomes.get(keyOf(ref));
    if (outcome === undefined || outcome === 'released' || (outcome === 'deleted' && how === 'deleted')) return [];
    return by
      ? `${describeRef(ref)} was overridden since by ${describeRef(by)}`
      : `${describeRef(ref)} was ${how} since`;
  });
}
