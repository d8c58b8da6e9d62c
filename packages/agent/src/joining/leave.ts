import { kinds, messageOf, type MemberAccess } from '@flotilla/core';
import type { Answer } from '@flotilla/store';
import { MemberConnection, type Requester } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { accountOf, ownAccountObjects, joinObjectOf, type JoinObject } from './account.ts';
import { tokenClaimsOf } from './token-claims.ts';
import { Tokens } from './tokens.ts';

export type Left = Answer<'leave'>['left'];

/** Deletes the objects in order, and returns those that could not be deleted. */
export async function deleteObjects(connection: Requester, objects: readonly JoinObject[]): Promise<Left> {
  const left = [];
  for (const { path, description } of objects) {
    try {
      await connection.sendIfPresent({ method: 'DELETE', path, timeoutMs: 3000 });
    } catch (error) {
      left.push({ object: description, reason: messageOf(error) });
    }
  }
  return left;
}

/**
 * The account deletes its tokens, itself, and last the bindings that authorize all this. That works because an API
 * server caches a token for ten seconds after first seeing it, so a new token outlives its account for long enough.
 */
export async function removeOwnAccount({ connection, hubName }: Member, access: MemberAccess): Promise<Left> {
  const tokens = new Tokens(connection, hubName, accountOf(hubName, access));
  let last;
  try {
    const secrets = (await tokens.secrets()).map((name) => tokens.secretObject(name));
    if (access.account) return await deleteObjects(connection, secrets);
    last = new MemberConnection({ ...access, token: await tokens.shortLived() });
    return await deleteObjects(last, [...secrets, ...ownAccountObjects(hubName, access)]);
  } catch (error) {
    return accountLeftBehind(hubName, access, messageOf(error));
  } finally {
    await last?.close();
  }
}

export function accountLeftBehind(hubName: string, access: MemberAccess, reason: string): Left {
  const { secret } = tokenClaimsOf(access.token);
  const secrets = secret ? [joinObjectOf(kinds.secret, { ...accountOf(hubName, access), name: secret })] : [];
  const objects = [...ownAccountObjects(hubName, access), ...secrets];
  return objects.map(({ description }) => ({ object: description, reason }));
}
