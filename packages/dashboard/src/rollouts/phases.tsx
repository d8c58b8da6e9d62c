import type { RevisionState, RolloutPhase, RolloutSummary } from '@flotilla/core';
import { Badge, type Tone } from '../components/marks.tsx';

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

const order = Object.keys(phases);

/** The rollout's phase, or Paused if it is paused and that is more urgent. */
export function urgentPhase({ phase, paused }: RolloutSummary): RolloutPhase {
  return paused && order.indexOf('Paused') < order.indexOf(phase) ? 'Paused' : phase;
}

export function needsAttention(rollout: RolloutSummary): boolean {
  const { tone } = phases[urgentPhase(rollout)];
  return tone === 'Failing' || tone === 'Held';
}

/** Sorts rollouts that need attention first, then those in progress, then the rest. */
export function byUrgency(left: RolloutSummary, right: RolloutSummary): number {
  return order.indexOf(urgentPhase(left)) - order.indexOf(urgentPhase(right));
}

export function PhaseBadge({ phase }: { phase: keyof typeof phases }) {
  return <Badge tone={phases[phase].tone}>{phases[phase].label}</Badge>;
}

/** A rollout's phase, and a second badge if it is paused, since a pause outlasts any phase. */
export function RolloutBadges({ rollout: { phase, paused } }: { rollout: Pick<RolloutSummary, 'phase' | 'paused'> }) {
  return (
    <span className="badges">
      <PhaseBadge phase={phase} /> {paused && phase !== 'Paused' && <PhaseBadge phase="Paused" />}
    </span>
  );
}
