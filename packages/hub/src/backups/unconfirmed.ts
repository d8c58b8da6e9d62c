import { compareText, type Confirmation, type UnconfirmedCredentials } from '@flotilla/core';
import type { Reader } from '@flotilla/store';
import { digestOf, requireAsShown } from '../writes/confirmation.ts';
import type { Transaction } from '../writes/transaction.ts';
import { infoOf } from '../access/tokens.ts';

const byName = (a: { name: string }, b: { name: string }) => compareText(a.name, b.name);

/** The credentials that came back with older data, and may have been revoked since. Expired tokens are left out. */
function unconfirmedRows(reader: Reader, now: number) {
  const tokens = reader.all('tokens').filter(({ unconfirmed, expiresAt = Infinity }) => unconfirmed && now < expiresAt);
  const members = reader.all('members').filter(({ pull }) => pull?.unconfirmed);
  return { tokens: tokens.sort(byName), members: members.sort(byName) };
}

export function countUnconfirmed(reader: Reader, now: number): { tokens: number; clusters: number } {
  const { tokens, members } = unconfirmedRows(reader, now);
  return { tokens: tokens.length, clusters: members.length };
}

/** Makes all unconfirmed credentials valid again, and returns them. */
export function confirmCredentials({ draft, now }: Transaction, request: Confirmation): UnconfirmedCredentials {
  const { tokens, members } = unconfirmedRows(draft, now);
  // Another backup may have other secrets under the same names. The secrets are random, so the digest does not reveal them.
  const digest = digestOf('credentials', {
    tokens: tokens.map(({ name, hash }) => [name, hash]),
    clusters: members.map(({ name, pull }) => [name, pull?.password, pull?.formerPassword]),
  });
  requireAsShown(request, digest, 'confirmed');
  for (const { pull, ...member } of members)
    draft.put('members', { ...member, pull: pull && { ...pull, unconfirmed: undefined } });
  return {
    tokens: tokens.map((token) => infoOf(draft.put('tokens', { ...token, unconfirmed: undefined }), now)),
    clusters: members.map(({ name }) => name),
    digest,
  };
}
