import { listAt, markedObjectAnnotation, memberLabels, stringAt, type JsonObject } from '@flotilla/core';
import { fencedPatch, fenceOf } from '../executor/fence.ts';
import type { Request } from '../member/connection.ts';
import { fieldManager } from '../member/ownership.ts';

/** Takes away the hub's marks and its claim to any field, and changes nothing else. */
export function unmarking(path: string, live: JsonObject): Request {
  const others = listAt(live, 'metadata', 'managedFields').filter(
    (entry) => stringAt(entry, 'manager') !== fieldManager,
  );
  const metadata = {
    labels: Object.fromEntries(Object.values(memberLabels).map((label) => [label, null])),
    annotations: { [markedObjectAnnotation]: null },
    // An empty list would leave them as they are.
    managedFields: others.length > 0 ? others : [{}],
  };
  return fencedPatch(path, 'merge', { metadata }, fenceOf(live));
}
