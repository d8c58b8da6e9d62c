import type { ObjectKey, WaitReason } from '@flotilla/core';
import type { BrakeLevel, Work } from '@flotilla/store';
import type { Intent } from '../intent/intent.ts';

/** A removal that waits at the gate until the brake has judged it. */
export interface ProposedRemoval {
  cluster: string;
  template: ObjectKey;
  level: BrakeLevel;
}

/** The brake judges all removals of a change together, so this wait ends within the round. */
export const unjudged: WaitReason = { kind: 'Brake', reason: 'the deletion brake has yet to judge its removal' };

export function brakeWait({ change, work }: { change: Intent; work: Work | undefined }): WaitReason | undefined {
  if (change.action !== 'remove' || !change.brake || change.tombstone.keep) return undefined;
  if (!work || work.options.strategy === 'ReadOnly') return undefined;
  if (!work.brake || work.brake.verdict === 'pending') return unjudged;
  if (work.brake.verdict !== 'held') return undefined;
  return { kind: 'Brake', reason: `${work.brake.reason}, and that needs a confirmation; see flotilla holds list` };
}

/** A tombstone's brake fields: the level for its dependencies, and whether the agent must check for data. */
export function brakeMarks(
  { brake, tombstone }: Extract<Intent, { action: 'remove' }>,
  work: Work,
): Pick<NonNullable<Work['tombstone']>, 'brake' | 'unconfirmed'> {
  if (!brake) return {};
  return work.brake?.verdict === 'confirmed'
    ? { brake: 'critical' }
    : { brake, unconfirmed: !tombstone.keep || undefined };
}
