import type { JsonObject, Schema } from '@flotilla/core';
import { uidOf } from '../member/metadata.ts';
import { ownerOf } from '../member/ownership.ts';
import type { Step } from '../writing/step.ts';
import { removeFromRelease, releaseOf, renderedByHelm } from './helm-release.ts';
import { appliedByKubectl, appliedByOtherTools } from './previous-tools.ts';

/** The object is neither marked as this hub's, nor one that it wrote and whose marks were lost. */
function isBeingAdopted({ member, ref, attempts }: Step, live: JsonObject): boolean {
  return ownerOf(live, ref) !== member.hubName && attempts.record.uid !== uidOf(live);
}

/** The manifests that other tools applied to an object that is being adopted, or that kubectl applied to one with no record. */
export async function manifestsOfPreviousTools(step: Step, live: JsonObject, schema: Schema): Promise<JsonObject[]> {
  if (!isBeingAdopted(step, live)) return step.attempts.record.applied ? [] : appliedByKubectl(live);
  const release = releaseOf(live);
  const rendered = release ? await renderedByHelm(step.member, release, step.ref) : [];
  return [...appliedByKubectl(live), ...appliedByOtherTools(live, schema, rendered)];
}

/** For just before a write. The one that adopts an object takes Helm's annotations off it, so they are recorded first. */
export function recordFormerRelease(step: Step): void {
  const { live, attempts } = step;
  if (live && isBeingAdopted(step, live)) attempts.record = { ...attempts.record, formerRelease: releaseOf(live) };
}

/** For once the object is this hub's. An adoption that the member refuses leaves the release as it was. */
export async function removeFromFormerRelease({ member, ref, attempts }: Step): Promise<void> {
  const { formerRelease } = attempts.record;
  if (!formerRelease) return;
  await removeFromRelease(member, formerRelease, ref);
  attempts.record = { ...attempts.record, formerRelease: undefined };
}
