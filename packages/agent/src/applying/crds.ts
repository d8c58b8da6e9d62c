import { findCondition, pollFor, stringAt, type KindInfo } from '@flotilla/core';
import type { Outcome } from '@flotilla/store';
import type { ServedKinds } from '../member/discovery.ts';
import type { Member } from '../member/member.ts';

const establishTimeoutMs = 5000;

/** Waits until a CRD's kind is served, so that its resources can be applied. Returns an outcome only on failure. */
export async function waitUntilServed(
  { connection, discovery }: Member,
  defined: KindInfo,
  path: string,
): Promise<Outcome | undefined> {
  const serves = (kinds: ServedKinds) => {
    const served = kinds.find(defined);
    return defined.versions.every((version) => served?.plural === defined.plural && served.versions.includes(version));
  };
  if (serves(await discovery.known())) return undefined;
  const isServed = async () => serves(await discovery.fresh()) || undefined;
  if (await pollFor(isServed, establishTimeoutMs, 0)) return undefined;

  const names = findCondition(await connection.get(path), 'NamesAccepted');
  return names.status === 'False'
    ? { state: 'Failed', reason: 'NamesNotAccepted', message: stringAt(names, 'message') ?? 'Its names are taken' }
    : { state: 'Retrying', reason: 'NotEstablished', message: 'The cluster does not serve the new kind yet' };
}
