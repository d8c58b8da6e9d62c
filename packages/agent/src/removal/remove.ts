import { isKind, kinds, listAt, type JsonObject } from '@flotilla/core';
import type { Outcome, Tombstone } from '@flotilla/store';
import { fencedDelete, fenceOf } from '../executor/fence.ts';
import type { Step, StepResult } from '../executor/step.ts';
import { locate } from '../executor/target.ts';
import { hasStatus } from '../member/connection.ts';
import { isTerminating } from '../member/ownership.ts';
import { containerOf, contentsOf } from './contents.ts';
import { cameFromUnconfirmedCreate, reasonToKeep } from './guards.ts';

const removed: Outcome = { state: 'Removed', reason: 'Removed', message: '' };

function left(because: string): Outcome {
  return { state: 'Left', reason: 'Left', message: because };
}

/** Carries out a tombstone. The object is always read first, and only that very version is deleted. */
export async function removeObject(step: Step, tombstone: Tombstone): Promise<StepResult> {
  if (tombstone.keep) return left(tombstone.keep);
  const { member, ref, attempts, live } = step;
  const target = await locate(member.discovery, ref);
  if ('outcome' in target) return target.mayExist ? target.outcome : removed;
  if (live === undefined) return { state: 'Read', path: target.path, conflict: false };
  if (live === null) return removed;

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

async function sendDelete({ attempts }: Step, path: string, live: JsonObject): Promise<StepResult> {
  try {
    const answer = await attempts.send(fencedDelete(path, fenceOf(live)));
    return answer.kind === 'Status' ? removed : { state: 'Read', path, conflict: false };
  } catch (error) {
    if (hasStatus(error, 404, 409)) return { state: 'Read', path, conflict: error.status === 409 };
    throw error;
  }
}

/** After the Work has gone: removes the object again if, and only if, a late create has brought it back. */
export async function removeLateCreate(step: Step): Promise<StepResult> {
  const { live, attempts } = step;
  return live && !cameFromUnconfirmedCreate({ record: attempts.record, live }) ? removed : removeObject(step, {});
}

function stillThere({ ref, namespaces }: Step, live: JsonObject): Outcome {
  // An emptied namespace holds nothing to wait for, and its last step is the cluster's own.
  if (isKind(ref, kinds.namespace)) {
    namespaces.forget(ref.name);
    return removed;
  }
  const finalizers = listAt(live, 'metadata', 'finalizers').filter((name) => typeof name === 'string');
  const message = `The cluster is deleting it${finalizers.length > 0 ? `, and waits for ${finalizers.join(', ')}` : ''}`;
  return { state: 'Waiting', reason: 'Terminating', message };
}
