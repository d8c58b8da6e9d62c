import { compareText, Fault, refOfKey } from '@flotilla/core';
import type { BrakeSettings, ConfirmRequest, HeldRemovals, HoldList } from '@flotilla/core';
import { brakeSettings } from '@flotilla/scheduler';
import type { Draft, Reader } from '@flotilla/store';
import { founder, reaches, type Caller } from '../access/caller.ts';

function heldUnder(reader: Reader, id: string, caller: Caller): HeldRemovals {
  const works = reader
    .find('works', 'heldUnder', id)
    .filter(({ template }) => reaches(caller, refOfKey(template)))
    .sort((a, b) => compareText(a.template, b.template) || compareText(a.cluster, b.cluster));
  const verdicts = works.flatMap(({ brake }) => (brake?.verdict === 'held' ? brake : []));
  return {
    id,
    since: verdicts[0]?.since ?? 0,
    reasons: [...new Set(verdicts.map(({ reason }) => reason))],
    removals: works.map(({ template, cluster }) => ({ ...refOfKey(template), cluster })),
  };
}

/** Oldest first, with the removals that are within the caller's reach. */
export function listHolds(reader: Reader, caller = founder): HoldList {
  const holds = reader
    .terms('works', 'heldUnder')
    .map((id) => heldUnder(reader, id, caller))
    .filter(({ removals }) => removals.length > 0);
  return { holds: holds.sort((a, b) => a.since - b.since) };
}

/** Lets held removals go ahead, and gives them. A hold never grows, so its ID stands for what was seen of it. */
export function confirmHolds(draft: Draft, { ids }: ConfirmRequest, caller = founder): HoldList {
  const { holds } = listHolds(draft, caller);
  const unknown = ids?.find((id) => !holds.some((hold) => hold.id === id));
  if (unknown !== undefined) {
    throw new Fault('NotFound', `There is no hold ${unknown}, so nothing was confirmed. See flotilla holds list.`);
  }
  const confirmed = holds.filter(({ id }) => ids?.includes(id) ?? true);
  const works = confirmed.flatMap(({ id }) => draft.find('works', 'heldUnder', id));
  for (const work of works.filter(({ template }) => reaches(caller, refOfKey(template))))
    draft.put('works', { ...work, brake: { verdict: 'confirmed' } });
  return { holds: confirmed };
}

/** Changes the settings that are given, and gives them all. What is held already stays held. */
export function setBrake(draft: Draft, change: Partial<BrakeSettings>): BrakeSettings {
  const brake = { ...brakeSettings(draft), ...change };
  if (Object.keys(change).length > 0) draft.put('settings', { name: 'brake', brake });
  return brake;
}
