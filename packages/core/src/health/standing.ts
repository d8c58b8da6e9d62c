import type { TargetStatus } from '../api/status.ts';
import { describeNotKept } from './doubt.ts';

/** One word for how a template is doing on a cluster, worst first. */
export const standings = ['Failing', 'Unknown', 'Drifted', 'Held', 'Progressing', 'Healthy'] as const;

export type Standing = (typeof standings)[number];

/** For sorting, worst first. */
export function compareStandings(left: Standing | undefined, right: Standing | undefined): number {
  const rank = (standing: Standing | undefined) => (standing ? standings.indexOf(standing) : standings.length);
  return rank(left) - rank(right);
}

/** The worst that is true of it. A hold does not hide that what the cluster still runs is failing, or out of sight. */
export function standingOf(target: TargetStatus): { standing: Standing; reason: string; resting?: boolean } {
  const { state, message = '', health, drift = [], hold, orphaned, stranded } = target;
  if (state === 'Failed' || state === 'Retrying' || hold === 'OverrideFailed')
    return { standing: 'Failing', reason: message };
  if (health?.status === 'Degraded') return { standing: 'Failing', reason: health.reason };
  if (state === 'Unknown' || health?.status === 'Unknown')
    return { standing: 'Unknown', reason: health?.reason ?? message };
  if (target.notKept) return { standing: 'Failing', reason: `The cluster ${describeNotKept(target.notKept)}` };
  if (drift.length > 0) {
    const fields = drift.map(({ field }) => field).filter(Boolean);
    const reason = fields.length > 0 ? `Changed on the cluster: ${fields.join(', ')}` : 'Deleted on the cluster';
    return { standing: 'Drifted', reason };
  }
  if (target.blocked) return { standing: 'Held', reason: message };
  if (state === 'Held') return { standing: 'Held', reason: `Held, because ${message}` };
  if (state === 'Left' || orphaned) return { standing: 'Held', reason: message };
  if (stranded) return { standing: 'Held', reason: `It should leave, and stays: ${stranded}` };
  if (target.suspended) return { standing: 'Held', reason: 'It is suspended, so nothing is written' };
  if (state === 'Removing') return { standing: 'Progressing', reason: message || 'It is being removed' };
  if (state !== 'Applied') return { standing: 'Progressing', reason: message || 'It is on its way' };
  if (health?.status === 'Progressing') return { standing: 'Progressing', reason: health.reason };
  return { standing: 'Healthy', reason: health?.reason ?? '', resting: health?.resting };
}

/** Whether `retry` would have the cluster try it again. A suspended copy is not tried, but its kind is looked for. */
export function isRetryable({ state, blocked = false, suspended, notKept }: TargetStatus): boolean {
  return blocked || (!suspended && (state === 'Failed' || state === 'Retrying' || notKept !== undefined));
}

/** A row of the fleet's summary has a digit for each standing, so the worse is the lower, and this where it has none. */
export const emptyCell = '_';

export function cellOf(standing: Standing): string {
  return String(standings.indexOf(standing));
}

export function standingAt(cells: string, index: number): Standing | undefined {
  return standings[cells.charCodeAt(index) - '0'.charCodeAt(0)];
}
