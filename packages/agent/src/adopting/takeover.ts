import { fieldOwners, type JsonObject } from '@flotilla/core';
import type { Outcome } from '@flotilla/store';
import { uidOf } from '../member/metadata.ts';
import { ownerOf } from '../member/ownership.ts';
import type { ApplyContext } from '../writing/step.ts';

/** A NotOwned failure if the existing object is not this hub's and may not be adopted. Otherwise undefined. */
export function refusalToWrite({ step, work }: ApplyContext, live: JsonObject): Outcome | undefined {
  const { member, ref, attempts } = step;
  const owner = ownerOf(live, ref);
  // `kubectl replace` or an unjoin drops the marks, but the UID shows that this hub wrote the object.
  const isOurs =
    owner === undefined ? [attempts.record.uid, work.formerUid].includes(uidOf(live)) : owner === member.hubName;
  if (isOurs || work.options.overwrite) return undefined;

  const managers = new Set(fieldOwners(live).map(({ manager }) => manager));
  const writers = managers.size > 0 ? ` (written by ${[...managers].join(', ')})` : '';
  const whose = owner === undefined ? `is not this hub's${writers}` : `belongs to the hub ${owner}`;
  return {
    state: 'Failed',
    reason: 'NotOwned',
    message: `It already exists on the cluster and ${whose}, so it was left alone. To take it over, apply with --adopt, or set conflictResolution: Overwrite in its policy`,
  };
}
