import type { ObjectKey, WaitReason } from '@flotilla/core';
import type { BrakeLevel, Work } from '@flotilla/store';
import type { Intent } from '../intent/intent.ts';

/** A removal that the gate keeps back until the brake has judged it. */
export interface ProposedRemoval {
  cluster: string;
  template: ObjectKey;
  level: BrakeLevel;
}

/** The brake judges all the removals of a change together, so this hold lasts only until the round has them all. */
export const unjudged: WaitReason = { kind: 'Brake', reason: 'the deletion brake has yet to judge its removal' };

export function brakeWait({ change, work }: { change: Intent; work: Work | undefined }): WaitReason | undefined {
  if (change.action !== 'remove' || !change.brake || change.tombstone.keep) return undefined;
  if (!work || work.options.strategy === 'ReadOnly') return undefined;
  if (!work.brake || work.brake.verdict === 'pending') return unjudged;
  if (work.brake.verdict !== 'held') return undefined;
  return { kind: 'Brake', reason: `${work.brake.reason}, and that needs a confirmation; see flotilla holds list` };
}

/** What a tombstone keeps of the brake's say: for the object's dependencies, and for the agent's own look at it. */
export function brakeMarks(
  { brake, tombstone }: Extract<Intent, { action: 'remove' }>,
  work: Work,
): Pick<NonNullable<Work['tombstone']>, 'brake' | 'unconfirmed'> {
  if (!brake) return {};
  return work.brake?.verdict === 'confirmed'
    ? { brake: 'critical' }
    : { brake, unconfirmed: !tombstone.keep || undefined };
}
