import type { Draft, Member, MemberStatus, Reader, TableName } from '@flotilla/store';

/** A hub that has these keeps its own, so that older data brings back no token that it revoked, and erases none of its audit log. */
export const accessTables: readonly TableName[] = ['tokens', 'audit', 'auditCursors'];

export interface MemberState {
  member: Member;
  status: MemberStatus | undefined;
}

export function memberStatesOf(reader: Reader): MemberState[] {
  return reader.all('members').map((member) => ({ member, status: reader.get('memberStatuses', member.name) }));
}

/**
 * Goes over the members of older data, whose credentials may have been revoked since. One that is still connected keeps
 * its present credential and keys. Any other pull cluster's agents are refused until an admin confirms them.
 */
export function reconnectMembers(draft: Draft, present: readonly MemberState[]): void {
  const byName = new Map(present.map((state) => [state.member.name, state]));
  for (const saved of draft.all('members')) {
    const { member, status } = byName.get(saved.name) ?? {};
    const { workers, qps, leaving, pull } = saved;
    if (member && (saved.id === member.id || saved.clusterUid === member.clusterUid)) {
      draft.put('members', { ...member, workers, qps, leaving });
      const kindsHash = draft.get('memberStatuses', member.name)?.kindsHash;
      if (status) draft.put('memberStatuses', { ...status, kindsHash });
    } else if (pull) draft.put('members', { ...saved, pull: { ...pull, unconfirmed: true } });
  }
}

/** Has every token refused until an admin confirms it. */
export function markTokensUnconfirmed(draft: Draft): void {
  for (const token of draft.all('tokens')) draft.put('tokens', { ...token, unconfirmed: true });
}
