import { messageOf, type MemberAccess } from '@flotilla/core';
import type { Answer } from '@flotilla/store';
import { MemberConnection } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { accountParts, requestToken } from './account.ts';

/** Deletes the account and its access, and tells what could not be deleted. */
export async function removeAccount(connection: MemberConnection, hubName: string): Promise<Answer<'leave'>> {
  const left = [];
  for (const { path, description } of Object.values(accountParts(hubName))) {
    try {
      await connection.sendIfPresent({ method: 'DELETE', path, timeoutMs: 3000 });
    } catch (error) {
      left.push({ object: description, reason: messageOf(error) });
    }
  }
  return { left };
}

/**
 * The account deletes itself, and then the binding that lets it. An API server remembers a token for ten seconds after
 * first seeing it, so a new token outlasts its account for long enough.
 */
export async function removeOwnAccount(
  { connection, hubName }: Member,
  access: MemberAccess,
): Promise<Answer<'leave'>> {
  let last;
  try {
    last = new MemberConnection({ ...access, token: (await requestToken(connection, hubName, 600)).token });
  } catch (error) {
    return { left: accountLeftBehind(hubName, messageOf(error)) };
  }
  try {
    return await removeAccount(last, hubName);
  } finally {
    await last.close();
  }
}

export function accountLeftBehind(hubName: string, reason: string): Answer<'leave'>['left'] {
  const { account, binding } = accountParts(hubName);
  return [account, binding].map(({ description }) => ({ object: description, reason }));
}
