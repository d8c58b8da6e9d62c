import { Fault, sameRecord, type MemberAccess } from '@flotilla/core';
import type { HubStore, Member } from '@flotilla/store';

const answerTimeoutMs = 25_000;

/** Whether the member's token is sent to whoever answers at its address, with no certificate check. */
export function isUnverified(access: MemberAccess | undefined): boolean {
  return access?.insecureSkipTlsVerify === true && !access.pinnedCertificates;
}

/** Pins the certificates that the member presents to its agent now, and returns their fingerprints. */
export async function pinCertificates(store: HubStore, member: Member): Promise<string[]> {
  const answer = await store.member(member).ask({ type: 'certificates' }, answerTimeoutMs);
  if (!answer || 'error' in answer)
    throw new Fault('ServiceUnavailable', `Cannot pin its certificate yet: ${answer?.error ?? 'no agent answered'}`);

  const { fingerprints: pinnedCertificates } = answer;
  await store.catalog.transact((draft) => {
    const latest = draft.get('members', member.name);
    if (!latest?.access || !sameRecord(latest.access, member.access))
      throw new Fault('Conflict', 'Its certificate was not pinned, since its credentials have changed meanwhile');
    draft.put('members', { ...latest, access: { ...latest.access, pinnedCertificates } });
  });
  return pinnedCertificates;
}
