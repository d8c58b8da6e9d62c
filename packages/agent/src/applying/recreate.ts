import { isKind, isProtected, kinds, pathOf, splitApiVersion } from '@flotilla/core';
import type { JsonObject, KindInfo, Resource } from '@flotilla/core';
import type { Outcome, ReleasedWork } from '@flotilla/store';
import { hasStatus, type MemberError } from '../member/connection.ts';
import { fieldManager } from '../member/ownership.ts';
import { refusalToRemove } from '../removal/data.ts';
import { reasonToKeep } from '../removal/guards.ts';
import { rejectionCausesOf } from '../writing/rejections.ts';
import { fencedDelete, fenceOf } from '../fencing/fence.ts';
import type { Step } from '../writing/step.ts';

const immutableWording =
  /(?<![\w-])immutable(?![\w-])|(may|must) not (be )?change|can(no|')t (change|be (changed|updated|modified))|updates to .* are forbidden|updates may not/i;

/** The names of objects, webhooks and policies, and the values that are quoted, may hold any word. */
const withoutQuotes = (text: string) => text.replace(/"(?:[^"\\]|\\.)*"|'[\w.-]+'/g, '');

/** They hold data or other objects, which would not come back. */
const neverRecreated = [kinds.namespace, kinds.crd, kinds.volume, kinds.volumeClaim];

/** Whether validation or admission says so. A wrong UID gets the same words, and means that the object is another. */
export function isImmutableChange(error: unknown): error is MemberError {
  const causes = rejectionCausesOf(error);
  return (
    !causes.some(({ field }) => field === 'metadata.uid') &&
    causes.some(({ text }) => immutableWording.test(withoutQuotes(text)))
  );
}

/** The server quotes the whole value, which for a pod template runs to pages. */
function summarize(error: MemberError): string {
  return rejectionCausesOf(error)
    .map(({ field, text }) => (field ? `${field}: ${text.length > 300 ? `...${text.slice(-120)}` : text}` : text))
    .join('; ');
}

export interface RefusedChange {
  error: MemberError;
  work: ReleasedWork;
  kind: KindInfo;
  /** What would be created. */
  manifest: Resource;
  live: JsonObject;
}

/** Deletes the object if the policy asks for that, it is safe, and its successor would be taken. Else says why not. */
export async function recreateIfAllowed(
  step: Step,
  { error, work, kind, manifest, live }: RefusedChange,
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
    .catch((answer: unknown) => {
      if (!hasStatus(answer, 409)) throw answer;
    });
  await attempts.send(fencedDelete(pathOf(kind, { ...ref, version }), fenceOf(live)));
  return 'deleted';
}
