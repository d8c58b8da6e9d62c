import { isKind, kinds, memberLabels, type JsonObject } from '@flotilla/core';
import type { ObjectRecord, Outcome, ReleasedWork } from '@flotilla/store';
import { fencedDelete, renewAttemptLabel, type FencedRequest } from '../fencing/fence.ts';
import { hasStatus } from '../member/connection.ts';
import { isTerminating, labelOf } from '../member/metadata.ts';
import { ownerOf } from '../member/ownership.ts';
import { locate } from '../member/target.ts';
import type { Step, StepResult } from '../writing/step.ts';
import { deletionLockOf, contentsOf } from './contents.ts';
import { refusalToRemove } from './data.ts';
import { cameFromUnconfirmedCreate, reasonToKeep } from './guards.ts';
import { describeWait } from './terminating.ts';
import { unmarkImpliedNamespace, unmarking } from './unmark.ts';

const removed: Outcome = { state: 'Removed', reason: 'Removed', message: '' };

export function left(because: string): Outcome {
  return { state: 'Left', reason: 'Left', message: because };
}

export function mayHaveWritten({ uid, unconfirmedWrite, unconfirmedCreates }: ObjectRecord): boolean {
  return Boolean(uid ?? unconfirmedCreates ?? unconfirmedWrite);
}

/** Ends a Work outside the cluster's namespaces, with no request. Its object can only be from a wider join. */
export function removeOutside({ attempts: { record } }: Step, { message }: Outcome): Outcome {
  return record.finished?.outcome ?? (mayHaveWritten(record) ? left(message) : removed);
}

/** Carries out a tombstone. The object is always read first, and only that exact version is deleted. */
export async function removeObject(
  step: Step,
  work?: Pick<ReleasedWork, 'id' | 'tombstone' | 'options' | 'restored'>,
): Promise<StepResult> {
  const { member, ref, attempts, live } = step;
  const { unmark } = work?.tombstone ?? {};
  const keep = work?.options.strategy === 'ReadOnly' && !unmark ? 'its strategy is ReadOnly' : work?.tombstone?.keep;
  if (keep && !unmark && !attempts.record.unconfirmedWrite) return left(keep);
  const target = await locate(member.discovery, ref);
  if ('outcome' in target) return target.mayExist ? target.outcome : removed;
  if (live === undefined) return { state: 'Read', path: target.path, conflict: false };
  if (live === null) return removed;
  if (work?.restored && (labelOf(live, memberLabels.workId) ?? work.id) !== work.id)
    return left('it was created anew after the backup that asks for its removal');

  if (keep && !unmark) return leaveInPlace(step, target.path, live, keep);
  if (keep) {
    if (ownerOf(live, ref) !== member.hubName) return left(keep);
    if (ref.namespace) await unmarkImpliedNamespace(member, ref.namespace);
    return sendFinal(step, unmarking(target.path, live), () => left(keep));
  }

  const reason = reasonToKeep({ hubName: member.hubName, ref, record: attempts.record, live });
  if (reason) return leaveInPlace(step, target.path, live, reason);
  if (isTerminating(live)) return stillThere(step, live);
  const refusal = work?.tombstone?.unconfirmed && (await refusalToRemove(member, ref, live));
  if (refusal) return refusal;
  const lock = deletionLockOf(ref, live);
  if (lock === undefined) return sendDelete(step, target.path, live);
  return step.locks.whileLocked(lock, async () => {
    const contents = await contentsOf(member, ref, live);
    if (contents.length > 0)
      return leaveInPlace(step, target.path, live, `it still holds other objects, such as ${contents.join(', ')}`);
    return sendDelete(step, target.path, live);
  });
}

/** An earlier delete may still be in flight to an object that must now stay. A new attempt label fences it off. */
async function leaveInPlace(step: Step, path: string, live: JsonObject, because: string): Promise<StepResult> {
  const hasUnconfirmedWrite = step.attempts.record.unconfirmedWrite && ownerOf(live, step.ref) === step.member.hubName;
  return hasUnconfirmedWrite ? sendFinal(step, renewAttemptLabel(path, live), () => left(because)) : left(because);
}

function sendDelete(step: Step, path: string, live: JsonObject): Promise<StepResult> {
  // The reply is a Status if the object is gone, and the object itself if a finalizer blocks the deletion.
  return sendFinal(step, fencedDelete(path, live), ({ kind }) =>
    kind === 'Status' ? removed : { state: 'Read', path, conflict: false },
  );
}

async function sendFinal(
  { attempts }: Step,
  request: FencedRequest,
  toResult: (answer: JsonObject) => StepResult,
): Promise<StepResult> {
  try {
    return toResult(await attempts.send(request));
  } catch (error) {
    if (hasStatus(error, 404, 409)) return { state: 'Read', path: request.path, conflict: error.status === 409 };
    throw error;
  }
}

/** After the Work is gone: removes the object again, but only if a late create has brought it back. */
export async function removeLateCreate(step: Step): Promise<StepResult> {
  const { live, attempts } = step;
  return live && !cameFromUnconfirmedCreate(attempts.record, live) ? removed : removeObject(step);
}

async function stillThere({ member, ref, namespaces }: Step, live: JsonObject): Promise<Outcome> {
  if (isKind(ref, kinds.namespace)) namespaces.forget(ref.name);
  const message = await describeWait(member, ref, live);
  return message === undefined ? removed : { state: 'Waiting', reason: 'Terminating', message };
}
