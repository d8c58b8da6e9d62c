import { tokenClaimsOf, serialOf } from '@flotilla/agent';
import { Fault, timestamp, type CredentialRotationResult } from '@flotilla/core';
import type { HubStore, Member } from '@flotilla/store';
import { readiness } from '../../status/readiness.ts';
import { transact, type Writer } from '../../writes/transaction.ts';
import { requireMember } from '../join.ts';

const answerTimeoutMs = 25_000;

/**
 * Has the member's agent issue a new token, stores it, and only then has the agent revoke the old token. So the stored
 * token works wherever the rotation is interrupted.
 */
export async function rotateCredential(
  store: HubStore,
  writer: Writer,
  name: string,
): Promise<CredentialRotationResult> {
  await store.catalog.refresh();
  const member = requireMember(store.catalog.current, name);
  const { access } = member;
  if (!access) return { cluster: name, skipped: 'It is in pull mode, so the hub holds no credential for it' };
  const failure = (cause: string) =>
    new Fault('ServiceUnavailable', `The token of ${name} was not rotated, and stays as it was: ${cause}`);
  const { ready, message } = readiness(store.catalog.current, name);
  if (ready !== 'True') throw failure(`the cluster is not Ready. ${message}`);

  const replaces = tokenClaimsOf(access.token).secret;
  const answer = await store.member(member).ask({ type: 'issueToken', replaces, keyId: store.keyId }, answerTimeoutMs);
  if (!answer || 'error' in answer) throw failure(answer?.error ?? 'no agent answered');

  const { token } = answer;
  const rotated = await transact(store, writer, ({ draft }) => {
    const latest = requireMember(draft, name);
    if (latest.access?.token !== access.token || latest.leaving)
      throw new Fault('Conflict', `Someone else has rotated, joined or unjoined ${name} meanwhile.`);
    return draft.put('members', { ...latest, access: { ...latest.access, token }, hasOldTokens: true });
  });
  const unbound = 'It hangs on no Secret that join made. To revoke it, unjoin the cluster and join it again';
  const problem = await revokeOldTokens(store, rotated);
  const { expiresAt } = tokenClaimsOf(token);
  return {
    cluster: name,
    tokenExpires: expiresAt === undefined ? undefined : timestamp(expiresAt),
    notRevoked: serialOf(replaces) > 0 ? problem : unbound,
  };
}

/** Returns the reason if the tokens were not revoked. `hasOldTokens` stays set while a retry may still help. */
export async function revokeOldTokens(store: HubStore, member: Member): Promise<string | undefined> {
  const keep = tokenClaimsOf(member.access?.token ?? '').secret;
  // The new token must be durable in Redis before the old one is revoked.
  await store.waitUntilDurable();
  const answer =
    keep === undefined ? {} : await store.member(member).ask({ type: 'revokeTokens', keep }, answerTimeoutMs);
  if (!answer || (answer.error && !answer.isFinal))
    return `${answer?.error ?? 'No agent answered'}. The hub keeps trying`;
  await store.catalog.transact((draft) => {
    const latest = draft.get('members', member.name);
    if (latest?.hasOldTokens && latest.access?.token === member.access?.token)
      draft.put('members', { ...latest, hasOldTokens: undefined });
  });
  return answer.error;
}
