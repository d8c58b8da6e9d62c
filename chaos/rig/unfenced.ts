/**
 * Takes the place of the agent's fence in the bundle for `--without-fence`: updates and deletes lose their
 * preconditions. Creates keep theirs, or the run would fail on someone else's object before any fault.
 */
import { mapAt } from '@flotilla/core';
import * as real from '../../packages/agent/src/fencing/fence.ts';
import type { Request } from '../../packages/agent/src/member/connection.ts';

export * from '../../packages/agent/src/fencing/fence.ts';

function unfenced(request: Request): Request {
  const { preconditions: _preconditions, metadata, ...rest } = request.body ?? {};
  const { uid: _uid, resourceVersion: _resourceVersion, ...kept } = mapAt(metadata);
  const { method, path, query, contentType } = request;
  return { method, path, query, contentType, body: metadata ? { ...rest, metadata: kept } : rest };
}

export const fencedPatch: typeof real.fencedPatch = (...args) => unfenced(real.fencedPatch(...args));
/** A custom resource takes no PUT without a version, so it gets the same body as a merge patch. */
export const fencedReplace: typeof real.fencedReplace = (path, body, seen) =>
  unfenced(
    path.startsWith('/api/') ? real.fencedReplace(path, body, seen) : real.fencedPatch(path, 'merge', body, seen),
  );
export const fencedDelete: typeof real.fencedDelete = (...args) => unfenced(real.fencedDelete(...args));
