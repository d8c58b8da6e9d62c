import {
  isKind,
  kinds,
  listAt,
  memberLabels,
  sameJson,
  splitApiVersion,
  stringAt,
  type JsonObject,
} from '@flotilla/core';
import type { Outcome, ReleasedWork } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import { hasStatus } from '../member/connection.ts';
import { isTerminating, marked, ownerOf } from '../member/ownership.ts';
import { serverSideApply } from '../strategies/server-side-apply.ts';
import type { Action } from '../strategies/strategy.ts';
import { awaitDefinition } from './definitions.ts';
import { fencedCreate, fencedPatch, fenceOf, type Fence } from './fence.ts';
import type { Step, StepResult } from './step.ts';
import { locate } from './target.ts';

const applied: Outcome = { state: 'Applied', reason: 'Applied', message: '' };

const terminating: Outcome = {
  state: 'Waiting',
  reason: 'Terminating',
  message: 'The object is being deleted on the cluster; it is created again once it has gone',
};

/** Makes the member's object what the Work wants, with at most one write to it. */
export async function applyWork(step: Step, work: ReleasedWork): Promise<StepResult> {
  const { member, ref, attempts, live } = step;
  const { record } = attempts;
  const obstacle = live && obstacleTo(step, work, live);
  if (obstacle) return obstacle;

  const fence = live === undefined ? record.fence : live ? fenceOf(live) : undefined;
  const content = { workId: work.id, templateUid: work.templateUid, revision: work.revision };
  const desired = marked(work.manifest, member.hubName, {
    [memberLabels.workId]: work.id,
    [memberLabels.templateUid]: work.templateUid,
    // A write that changes nothing leaves the version as it is, and with it the way open for the write in doubt.
    ...(record.unconfirmedWrite && { [memberLabels.attempt]: uuid() }),
  });
  const upToDate = sameJson(record.applied, content) && !record.unconfirmedWrite;
  const action = serverSideApply({ desired, exists: fence !== undefined, upToDate });
  const isDefinition = isKind(ref, kinds.crd);
  if (action.type === 'nothing' && !isDefinition) return applied;

  const target = await locate(member.discovery, ref, splitApiVersion(desired.apiVersion).version);
  if ('outcome' in target) return target.outcome;

  if (action.type !== 'nothing') {
    const written = await write(step, target.path, action, fence, work.id);
    if (!written) return { state: 'Read', path: target.path, conflict: true };
    attempts.record = { fence: fenceOf(written), unconfirmedCreates: attempts.record.unconfirmedCreates };
    if (isTerminating(written)) return terminating;
    attempts.record.applied = content;
  }
  return (isDefinition && (await awaitDefinition(member, desired, target.path))) || applied;
}

/** Gives the object as written, or nothing if the fence stopped the write. */
async function write(
  { member, namespaces, containers, ref, attempts }: Step,
  path: string,
  action: Exclude<Action, { type: 'nothing' }>,
  fence: Fence | undefined,
  workId: string,
): Promise<JsonObject | undefined> {
  try {
    if (action.type === 'patch' && fence)
      return await attempts.send(fencedPatch(path, action.contentType, action.body, fence));
    if (ref.namespace) await namespaces.ensure(ref.namespace);
    return await containers.createIn(ref, () => attempts.send(fencedCreate(path, action.body), workId));
  } catch (error) {
    if (hasStatus(error, 409)) return undefined;
    if (hasStatus(error, 404)) {
      // The namespace or the kind has gone since it was last seen. The next try finds out which.
      namespaces.forget(ref.namespace);
      await member.discovery.fresh();
    }
    throw error;
  }
}

function obstacleTo({ member, ref, attempts }: Step, work: ReleasedWork, live: JsonObject): Outcome | undefined {
  if (isTerminating(live)) return terminating;
  const owner = ownerOf(live, ref);
  // A replace by hand drops the marks, and leaves the very object that this hub wrote.
  const isOurs = owner === undefined ? fenceOf(live).uid === attempts.record.fence?.uid : owner === member.hubName;
  if (isOurs || work.options.overwrite) return undefined;

  const managers = new Set(
    listAt(live, 'metadata', 'managedFields').flatMap((entry) => stringAt(entry, 'manager') ?? []),
  );
  const writers = managers.size > 0 ? ` (written by ${[...managers].join(', ')})` : '';
  const whose = owner === undefined ? `is not this hub's${writers}` : `belongs to the hub ${owner}`;
  return {
    state: 'Failed',
    reason: 'NotOwned',
    message: `It already exists on the cluster and ${whose}, so it was left alone. To take it over, set conflictResolution: Overwrite in its policy`,
  };
}
