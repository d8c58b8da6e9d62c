import { count, someOf, type FleetStatus, type WorkState } from '@flotilla/core';
import { describeHealth, describePlacement, describeTarget } from '../output/status.ts';

export interface Progress {
  verdict: 'waiting' | 'done' | 'failed';
  /** One line on how far it is. */
  summary: string;
  failures: string[];
  /** What is not there yet, with those that have a reason first. */
  outstanding: string[];
  /** What a user should know even if all went well. */
  notes: string[];
}

/** Judges one status. A failure is final only once the rest has had its turn, so that all failures are told together. */
export function judge({ clusters, templates }: FleetStatus, maxUnreachable: number, untilHealthy = false): Progress {
  const targets = templates.flatMap((template) =>
    template.targets.map((target) => ({
      ...target,
      text: describeTarget(template, target),
      healthText: describeHealth(template, target),
    })),
  );
  const inState = (...states: WorkState[]) => targets.filter(({ state }) => states.includes(state));
  const texts = (...states: WorkState[]) => inState(...states).map(({ text }) => text);
  const placed = (placement: string) =>
    templates.filter((template) => template.placement === placement).map(describePlacement);

  const unreachable = [...new Set(inState('Unknown').map(({ cluster }) => cluster))];
  const isTolerated = unreachable.length <= maxUnreachable;
  const unhealthy = inState('Applied').filter(({ health }) => untilHealthy && health?.status !== 'Healthy');
  const hopeless = unhealthy.filter(({ health }) => health?.final);
  const failures = [...texts('Failed'), ...placed('NoCluster'), ...hopeless.map(({ healthText }) => healthText)];
  const underWay = [...placed('Scheduling'), ...texts('Pending')];
  const outstanding = [
    ...texts('Retrying', 'Waiting'),
    ...(isTolerated ? [] : texts('Unknown')),
    ...unhealthy.filter(({ health }) => !health?.final).map(({ healthText }) => healthText),
    ...texts('Removing'),
    ...underWay,
  ];
  const skipped = clusters.filter(({ name }) => isTolerated && unreachable.includes(name));

  const applied = inState('Applied');
  const reached = [...new Set(applied.map(({ cluster }) => cluster))];
  const isFinal = failures.length > 0 ? underWay.length === 0 : outstanding.length === 0;
  return {
    verdict: !isFinal ? 'waiting' : failures.length > 0 ? 'failed' : 'done',
    summary: isFinal
      ? `${count(applied.length, 'copy', 'copies')} ${untilHealthy ? 'healthy' : 'applied'} on ${count(reached.length, 'cluster')}${reached.length > 0 ? `: ${someOf(reached, 5)}` : ''}`
      : `${applied.length - unhealthy.length} ${untilHealthy ? 'healthy' : 'applied'}, ${outstanding.length} to go${failures.length > 0 ? `, ${failures.length} failed` : ''}`,
    failures,
    outstanding,
    notes: [
      ...texts('Left'),
      ...targets.filter(({ orphaned }) => orphaned).map(({ text }) => text),
      ...skipped.map(({ name, message }) => `Did not wait for ${name}: ${message}`),
    ],
  };
}
