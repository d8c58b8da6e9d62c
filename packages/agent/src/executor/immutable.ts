import { isKind, isProtected, kinds, listAt, pathOf, splitApiVersion, stringAt } from '@flotilla/core';
import type { JsonObject, KindInfo, Resource } from '@flotilla/core';
import type { Outcome, ReleasedWork } from '@flotilla/store';
import { hasStatus, type MemberError } from '../member/connection.ts';
import { fieldManager } from '../member/ownership.ts';
import { reasonToKeep } from '../removal/guards.ts';
import { fencedDelete, fenceOf } from './fence.ts';
import type { Step } from './step.ts';

const immutableWording =
  /immutable|may not (be )?change|cannot change|can(no|')t be (changed|updated)|updates to .* are forbidden|updates may not/i;

/** They hold data or other objects, which would not come back. */
const neverRecreated = [kinds.namespace, kinds.crd, kinds.volume, kinds.volumeClaim];

/** A wrong UID gets the same words, and means that the object is another. */
export function isImmutableChange(error: unknown): error is MemberError {
  if (!hasStatus(error, 422)) return false;
  const causes = listAt(error.details.body, 'details', 'causes');
  return !causes.some((cause) => stringAt(cause, 'field') === 'metadata.uid') && immutableWording.test(error.message);
}

/** The server quotes the whole value, which for a pod template runs to pages. */
function briefly({ message, details }: MemberError): string {
  const causes = listAt(details.body, 'details', 'causes').map((cause) => {
    const text = stringAt(cause, 'message') ?? '';
    return `${stringAt(cause, 'field') ?? ''}: ${text.length > 300 ? `...${text.slice(-120)}` : text}`;
  });
  return causes.join('; ') || message;
}

export interface Refusal {
  error: MemberError;
  work: ReleasedWork;
  kind: KindInfo;
  /** What would be created. */
  manifest: Resource;
  live: JsonObject;
}

/** Deletes the object if the policy asks for that, it is safe, and its successor would be taken. Else says why not. */
export async function answerImmutableChange(
  step: Step,
  { error, work, kind, manifest, live }: Refusal,
): Promise<Outcome | 'deleted'> {
  const { member, ref, attempts } = step;
  const failure = (advice: string): Outcome => ({
    state: 'Failed',
    reason: 'Immutable',
    message: `The change touches an immutable field (${briefly(error)}). ${advice}`,
  });
  if (neverRecreated.some((candidate) => isKind(ref, candidate)))
    return failure(`Undo it; a ${ref.kind} is never recreated`);
  if (work.options.onImmutableChange !== 'Recreate')
    return failure('Undo it, or set onImmutableChange: Recreate in an ApplyPolicy');
  const ownsClaims = stringAt(live, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete';
  const reason =
    (isProtected(manifest) && 'it is protected') ||
    (ownsClaims && 'its volume claims would be deleted with it') ||
    reasonToKeep({ hubName: member.hubName, ref, record: attempts.record, live });
  if (reason) return failure(`It is not recreated, because ${reason}`);

  // A member validates and admits a create before it finds that the name is taken.
  const { version } = splitApiVersion(manifest.apiVersion);
  const query = { dryRun: 'All', fieldValidation: 'Strict', fieldManager };
  await member.connection
    .send({ method: 'POST', path: pathOf(kind, { version, namespace: ref.namespace }), query, body: manifest })
    .catch((refusal: unknown) => {
      if (!hasStatus(refusal, 409)) throw refusal;
    });
  await attempts.send(fencedDelete(pathOf(kind, { ...ref, version }), fenceOf(live)));
  return 'deleted';
}
