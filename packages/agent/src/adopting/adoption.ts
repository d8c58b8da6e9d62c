import type { JsonObject, Schema } from '@flotilla/core';
import { uidOf } from '../member/metadata.ts';
import { ownerOf } from '../member/ownership.ts';
import type { Step } from '../writing/step.ts';
import { removeFromRelease, releaseOf, renderedByHelm } from './helm-release.ts';
import { appliedByKubectl, appliedByOtherTools } from './previous-tools.ts';

/** An object is being adopted unless it has this hub's marks, or is one that this hub wrote and that lost them. */
function isBeingAdopted({ member, ref, attempts }: Step, live: JsonObject): boolean {
  return ownerOf(live, ref) !== member.hubName && attempts.record.uid !== uidOf(live);
}

/** What other tools applied to an object being adopted, or what kubectl applied to one of ours with no record. */
export async function manifestsOfPreviousTools(step: Step, live: JsonObject, schema: Schema): Promise<JsonObject[]> {
  if (!isBeingAdopted(step, live)) return step.attempts.record.applied ? [] : appliedByKubectl(live);
  const release = releaseOf(live);
  const rendered = release ? await renderedByHelm(step.member, release, step.ref) : [];
  return [...appliedByKubectl(live), ...appliedByOtherTools(live, schema, rendered)];
}

/** Call before a write. The adopting write removes Helm's annotations, so the release is recorded first. */
export function recordFormerRelease(step: Step): void {
  const { live, attempts } = step;
  if (live && isBeingAdopted(step, live)) attempts.record = { ...attempts.record, formerRelease: releaseOf(live) };
}

/** Call only once the object is this hub's, so that a refused adoption leaves the Helm release unchanged. */
export async function removeFromFormerRelease({ member, ref, attempts }: Step): Promise<void> {
  const { formerRelease } = attempts.record;
  if (!formerRelease) return;
  await removeFromRelease(member, formerRelease, ref);
  attempts.record = { ...attempts.record, formerRelease: undefined };
}
