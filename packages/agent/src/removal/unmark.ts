import { kinds, listAt, markedObjectAnnotation, memberLabels, pathOf, stringAt, type JsonObject } from '@flotilla/core';
import { fencedPatch } from '../fencing/fence.ts';
import { unlessForbidden, unlessStatus, type Request } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { labelOf } from '../member/metadata.ts';
import { fieldManager } from '../member/ownership.ts';

/** A patch that removes the hub's marks and Flotilla's `managedFields` entries, and changes nothing else. */
export function unmarking(path: string, live: JsonObject): Request {
  const others = listAt(live, 'metadata', 'managedFields').filter(
    (entry) => stringAt(entry, 'manager') !== fieldManager,
  );
  const metadata = {
    labels: Object.fromEntries(Object.values(memberLabels).map((label) => [label, null])),
    annotations: { [markedObjectAnnotation]: null },
    // An empty list would leave `managedFields` unchanged.
    managedFields: others.length > 0 ? others : [{}],
  };
  return fencedPatch(path, 'merge', { metadata }, live);
}

/** A namespace that the agent created has no Work and no tombstone, so it is unmarked along with any object in it. */
export async function unmarkImpliedNamespace({ connection, hubName }: Member, name: string): Promise<void> {
  const path = pathOf(kinds.namespace, { name });
  const live = await connection.get(path).catch(unlessForbidden);
  if (!live || labelOf(live, memberLabels.hub) !== hubName || labelOf(live, memberLabels.workId)) return;
  // A 404 or 409 means that the removal of another object in the namespace came first.
  await connection.send(unmarking(path, live)).catch(unlessStatus(404, 409)).catch(unlessForbidden);
}
