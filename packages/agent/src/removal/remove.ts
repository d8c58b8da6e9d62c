import { isKind, kinds, memberLabels, type JsonObject } from '@flotilla/core';
import type { ObjectRecord, Outcome, ReleasedWork } from '@flotilla/store';
import { fencedDelete, fenceOf } from '../executor/fence.ts';
import type { Step, StepResult } from '../executor/step.ts';
import { locate } from '../executor/target.ts';
import { hasStatus, type Request } from '../member/connection.ts';
import { isTerminating, labelOf, ownerOf } from '../member/ownership.ts';
import { containerOf, contentsOf } from './contents.ts';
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

/** Ends a Work outside the cluster's namespaces, with no request. Its object can only be from an earlier, wider join. */
export function removeOutside({ attempts: { record } }: Step, { message }: Outcome): Outcome {
  return record.finished?.outcome ?? (mayHaveWritten(record) ? left(message) : removed);
}

/** Carries out a tombstone. The object is always read first, and only that very version is deleted. */
export async function removeObject(
  step: Step,
  work?: Pick<ReleasedWork, 'id' | 'tombstone' | 'options' | 'restored'>,
): Promise<StepResult> {
  const { keep, unmark } = work?.tombstone ?? {};
  if (work?.options.strategy === 'ReadOnly' && !unmark) return left('its strategy is ReadOnly');
  if (keep && !unmark) return left(keep);
  const { member, ref, attempts, live } = step;
  const target = await locate(member.discovery, ref);
  if ('outcome' in target) return target.mayExist ? target.outcome : removed;
  if (live === undefined) return { state: 'Read', path: target.path, conflict: false };
  if (live === null) return removed;
  if (work?.restored && (labelOf(live, memberLabels.workId) ?? work.id) !== work.id)
    return left('it was created anew after the backup that asks for its removal');

  if (keep) {
    if (ownerOf(live, ref) !== member.hubName) return left(keep);
    if (ref.namespace) await unmarkImpliedNamespace(member, ref.namespace);
    return sendLast(step, unmarking(target.path, live), () => left(keep));
  }

  const reason = reasonToKeep({ hubName: member.hubName, ref, record: attempts.record, live });
  if (reason) return left(reason);
  if (isTerminating(live)) return stillThere(step, live);
  const container = containerOf(ref, live);
  if (container === undefined) return sendDelete(step, target.path, live);
  return step.containers.whileClosed(container, async () => {
    const contents = await contentsOf(member, ref, live);
    if (contents.length > 0) return left(`it still holds other objects, such as ${contents.join(', ')}`);
    return sendDelete(step, target.path, live);
  });
}

function sendDelete(step: Step, path: string, live: JsonObject): Promise<StepResult> {
  // A member answers with the object if that is still there, held by a finalizer.
  return sendLast(step, fencedDelete(path, fenceOf(live)), ({ kind }) =>
    kind === 'Status' ? removed : { state: 'Read', path, conflict: false },
  );
}

async function sendLast(
  { attempts }: Step,
  request: Request,
  judge: (answer: JsonObject) => StepResult,
): Promise<StepResult> {
  try {
    return judge(await attempts.send(request));
  } catch (error) {
    if (hasStatus(error, 404, 409)) return { state: 'Read', path: request.path, conflict: error.status === 409 };
    throw error;
  }
}

/** After the Work has gone: removes the object again if, and only if, a late create has brought it back. */
export async function removeLateCreate(step: Step): Promise<StepResult> {
  const { live, attempts } = step;
  return live && !cameFromUnconfirmedCreate({ record: attempts.record, live }) ? removed : removeObject(step);
}

async function stillThere({ member, ref, namespaces }: Step, live: JsonObject): Promise<Outcome> {
  if (isKind(ref, kinds.namespace)) namespaces.forget(ref.name);
  const message = await describeWait(member, ref, live);
  return message === undefined ? removed : { state: 'Waiting', reason: 'Terminating', message };
}
