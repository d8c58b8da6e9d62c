import type { RolloutSummary } from '@flotilla/core';
import { Badge } from '../components/marks.tsx';
import { phases } from './phases.ts';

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
