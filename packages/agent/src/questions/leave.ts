import { kinds, memberLabels, messageOf, pathOf, type MemberAccess } from '@flotilla/core';
import type { Answer } from '@flotilla/store';
import { releaseCluster } from '../joining/cluster-claim.ts';
import { removeOwnAccount } from '../joining/leave.ts';
import { unlessForbidden } from '../member/connection.ts';
import { listItems, type Member } from '../member/member.ts';
import { nameOf } from '../member/metadata.ts';
import { unmarking } from '../removal/unmark.ts';

/** The namespaces that the agent created have no Works, so no tombstone removes their marks. */
async function unmarkNamespaces({ connection, hubName, namespaces }: Member): Promise<void> {
  if (namespaces) return;
  const query = { labelSelector: `${memberLabels.hub}=${hubName},!${memberLabels.workId}` };
  for await (const namespace of listItems(connection, { path: pathOf(kinds.namespace), query }))
    await connection.send(unmarking(pathOf(kinds.namespace, { name: nameOf(namespace) }), namespace));
}

/** Removes what an unjoin's tombstones leave on the member: marks on namespaces, and the hub's account or Leases. */
export async function leave(member: Member, access?: MemberAccess): Promise<Answer<'leave'>> {
  const marks = await unmarkNamespaces(member)
    .catch(unlessForbidden)
    .then(
      () => [],
      (error: unknown) => [{ object: "The hub's marks on namespaces", reason: messageOf(error) }],
    );
  const left = await (access ? removeOwnAccount(member, access) : releaseCluster(member));
  return { left: [...marks, ...left] };
}
