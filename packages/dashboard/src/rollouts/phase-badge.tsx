import { Badge } from '../parts/marks.tsx';
import { phases } from './phases.ts';

export function PhaseBadge({ phase }: { phase: keyof typeof phases }) {
  return <Badge tone={phases[phase].tone}>{phases[phase].label}</Badge>;
}
