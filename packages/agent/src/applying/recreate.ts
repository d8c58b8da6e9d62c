import { isKind, isProtected, kinds, pathOf, splitApiVersion } from '@flotilla/core';
import type { JsonObject, Resource } from '@flotilla/core';
import type { Outcome } from '@flotilla/store';
import { fencedDelete, fenceOf } from '../fencing/fence.ts';
import { unlessStatus, type MemberError } from '../member/connection.ts';
import { fieldManager } from '../member/ownership.ts';
import { refusalToRemove } from '../removal/data.ts';
import { reasonToKeep } from '../removal/guards.ts';
import { rejectionCausesOf } from '../writing/rejections.ts';
import type { ApplyContext } from '../writing/step.ts';

/** They hold data or other objects, which would not come back. */
const neverRecreated = [kinds.namespace, kinds.crd, kinds.volume, kinds.volumeClaim];

/** The server quotes the whole value, which for a pod template runs to pages. */
function summarize(error: MemberError): string {
  return rejectionCausesOf(error)
    .map(({ field, text }) => (field ? `${field}: ${text.length > 300 ? `...${text.slice(-120)}` : text}` : text))
    .join('; ');
}

/** Deletes the object if the policy asks for that, it is safe, and its successor would be taken. Else says why not. */
export async function recreateIfAllowed(
  { step, work, kind }: ApplyContext,
  { error, manifest, live }: { error: MemberError; manifest: Resource; live: JsonObject },
): Promise<Outcome | 'deleted'> {
  const { member, ref, attempts } = step;
  const failure = (advice: string): Outcome => ({
    state: 'Failed',
    reason: 'Immutable',
    message: `The change touches an immutable field (${summarize(error)}). ${advice}`,
  });
  if (neverRecreated.some((candidate) => isKind(ref, candidate)))
    return failure(`Undo it; a ${ref.kind} is never recreated`);
  if (work.options.onImmutableChange !== 'Recreate')
    return failure('Undo it, or set onImmutableChange: Recreate in an ApplyPolicy');
  const refusal = await refusalToRemove(member, ref, live);
  const reason =
    (isProtected(manifest) && 'it is protected') ||
    refusal?.message ||
    reasonToKeep({ hubName: member.hubName, ref, record: attempts.record, live });
  if (reason) return failure(`It is not recreated, because ${reason}`);

  // A member validates and admits a create before it finds that the name is taken.
  const { version } = splitApiVersion(manifest.apiVersion);
  const query = { dryRun: 'All', fieldValidation: 'Strict', fieldManager };
  await member.connection
    .send({ method: 'POST', path: pathOf(kind, { version, namespace: ref.namespace }), query, body: manifest })
    .catch(unlessStatus(409));
  await attempts.send(fencedDelete(pathOf(kind, { ...ref, version }), fenceOf(live)));
  return 'deleted';
}
