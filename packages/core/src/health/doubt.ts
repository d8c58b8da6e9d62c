import type { TargetStatus } from '../api/status.ts';
import { someOf } from '../wording.ts';

/** Why a copy's health says nothing of the content that it was given, as a clause. Nothing if it can be believed. */
export function doubtAbout({ suspended, drift = [] }: Pick<TargetStatus, 'suspended' | 'drift'>): string | undefined {
  const fields = someOf(drift.map(({ field }) => field).filter(Boolean));
  const edit = drift.length > 0 && (fields ? `was changed by hand (${fields})` : 'was deleted by hand');
  const doubts = [suspended && 'is suspended', edit].filter(Boolean);
  return doubts.length > 0 ? `it ${doubts.join(' and ')}` : undefined;
}
