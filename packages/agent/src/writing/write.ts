import { isJsonObject, isKind, kinds, sameJson, stringifyJson, type JsonObject, type Resource } from '@flotilla/core';
import type { ReleasedWork } from '@flotilla/store';
import { fencedCreate, fencedPatch, fencedPost, fencedReplace } from '../fencing/fence.ts';
import { commitOn, withCommit } from '../member/commit-label.ts';
import { looksLikeNotFound } from '../member/connection.ts';
import type { Action } from '../strategies/strategy.ts';
import { logFieldsOf, type Step } from './step.ts';

export interface Write {
  action: Exclude<Action, { type: 'nothing' }>;
  path: string;
  work: ReleasedWork;
  /** The whole manifest that the write applies. */
  manifest: Resource;
  /** The live object as the write should leave it. Absent for a create. */
  merged?: JsonObject;
}

/**
 * Adds the current commit label. Two kinds of write keep the old label instead: a merge patch, which must contain only
 * what changed, and an apply that only takes ownership of fields, which must change nothing.
 */
function withCommitLabel(wanted: Write, live: Step['live']): Write {
  const { action, merged, work } = wanted;
  if (action.type === 'patch' && action.format === 'merge') return wanted;
  const commit = live && sameJson(merged, live) ? commitOn(live) : work.commit;
  const label = <T extends { body: JsonObject }>(one: T): T => ({ ...one, body: withCommit(one.body, commit) });
  return { ...wanted, action: label(action), merged: merged && withCommit(merged, commit) };
}

/** Fences and sends a strategy's action, and returns the object as written. */
export async function write(step: Step, wanted: Write): Promise<JsonObject> {
  const { action, path, work, manifest, merged } = withCommitLabel(wanted, step.live);
  const { member, namespaces, locks, ref, attempts, live } = step;
  try {
    if (action.type === 'create' || !live) {
      if (ref.namespace) await namespaces.ensure(ref.namespace);
      const create = action.type === 'create' && action.byPost ? fencedPost : fencedCreate;
      return await locks.guardCreate(ref, () =>
        attempts.send(create(path, action.body), { manifest, createFor: work.id }),
      );
    }
    if (action.type === 'replace') return await attempts.send(fencedReplace(path, action.body, live), { manifest });
    if (action.format === 'merge') {
      const patch = isKind(ref, kinds.secret) ? masked(action.body) : action.body;
      member.log.debug({ ...logFieldsOf(step, work), patch: stringifyJson(patch) }, 'Sending a merge patch');
    }
    return await attempts.send(fencedPatch(path, action.format, action.body, live, merged), { manifest });
  } catch (error) {
    if (looksLikeNotFound(error)) {
      // The object, its namespace or its kind is gone. The next try finds out which.
      namespaces.forget(ref.namespace);
      await member.discovery.fresh();
    }
    throw error;
  }
}

/** Shows which keys a patch sets and removes, and none of its values. */
function masked(patch: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(patch).map(([key, value]) => [
      key,
      isJsonObject(value) ? masked(value) : value === null ? null : '***',
    ]),
  );
}
