import type { RevisionState, RolloutPhase, RolloutSummary } from '@flotilla/core';
import type { Tone } from '../parts/marks.tsx';

export const phases: Record<RolloutPhase | RevisionState, { tone: Tone; label: string }> = {
  Failed: { tone: 'Failing', label: 'Failed' },
  RolledBack: { tone: 'Failing', label: 'Rolled back' },
  AwaitingApproval: { tone: 'Held', label: 'Needs approval' },
  Blocked: { tone: 'Held', label: 'Blocked' },
  Paused: { tone: 'Held', label: 'Paused' },
  Settling: { tone: 'Progressing', label: 'Settling' },
  Progressing: { tone: 'Progressing', label: 'Progressing' },
  Soaking: { tone: 'Progressing', label: 'Soaking' },
  Complete: { tone: 'Healthy', label: 'Complete' },
  Idle: { tone: 'Neutral', label: 'Idle' },
  Superseded: { tone: 'Neutral', label: 'Superseded' },
};

export function needsPerson({ phase }: RolloutSummary): boolean {
  return phases[phase].tone === 'Failing' || phases[phase].tone === 'Held';
}

/** Those that need a person, then those that are under way, then the rest. */
export function byUrgency(left: RolloutSummary, right: RolloutSummary): number {
  const order = Object.keys(phases);
  return order.indexOf(left.phase) - order.indexOf(right.phase);
}
