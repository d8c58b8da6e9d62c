import { messageOf, pollFor, type MemberAccess } from '@flotilla/core';
import type { Answer, Question } from '@flotilla/store';
import { isMissingRight } from '../member/connection.ts';
import type { ConnectedMember } from '../member/member.ts';
import { accountOf } from './account.ts';
import { tokenClaimsOf } from './token-claims.ts';
import { serialOf, Tokens } from './tokens.ts';

const switchTimeoutMs = 10_000;

/** The first step of a rotation. The old token stays in use until the hub has stored the new one. */
export async function issueToken(
  { hubName, connection }: ConnectedMember,
  access: MemberAccess,
  { replaces, keyId }: Question<'issueToken'>,
): Promise<Answer<'issueToken'>> {
  const tokens = new Tokens(connection, hubName, accountOf(hubName, access));
  return { token: await tokens.issue(serialOf(replaces) + 1, keyId, access) };
}

/** The last step of a rotation. Revokes nothing until this agent itself uses the token that the hub has stored. */
export async function revokeTokens(
  { hubName, connection }: ConnectedMember,
  access: MemberAccess,
  { keep }: Question<'revokeTokens'>,
): Promise<Answer<'revokeTokens'>> {
  const hasSwitched = () => tokenClaimsOf(connection.token ?? '').secret === keep || undefined;
  if (!(await pollFor(hasSwitched, switchTimeoutMs))) return { error: 'The agent does not use the new token yet' };
  try {
    await new Tokens(connection, hubName, accountOf(hubName, access)).revokeBefore(keep);
    return {};
  } catch (error) {
    return { error: messageOf(error), isFinal: isMissingRight(error) };
  }
}
