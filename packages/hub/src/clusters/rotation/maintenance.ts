import { isDueForRenewal } from '@flotilla/agent';
import { Loop, messageOf } from '@flotilla/core';
import type { HubStore, Member } from '@flotilla/store';
import type { Logger } from 'pino';
import { readiness } from '../../status/readiness.ts';
import { revokeOldTokens, rotateCredential } from './credential.ts';
import { isUnverified, pinCertificates } from './pin.ts';

const everyMs = 10_000;
const renewAgainMs = 3_600_000;

/** Finishes interrupted rotations, renews tokens before they expire, and pins unverified members' certificates. */
export function startCredentialMaintenance(store: HubStore, log: Logger): { stop(): Promise<void> } {
  const busy = new Set<string>();
  const renewalTriedAt = new Map<string, number>();

  const maintain = async (member: Member) => {
    const { name, id, access, hasOldTokens } = member;
    const now = Date.now();
    if (access && isDueForRenewal(access.token, now) && now - (renewalTriedAt.get(id) ?? 0) > renewAgainMs) {
      renewalTriedAt.set(id, now);
      await rotateCredential(store, { manager: 'flotilla' }, name);
      log.info({ cluster: name }, 'Renewed the token');
    } else if (hasOldTokens) {
      const problem = await revokeOldTokens(store, member);
      if (problem) log.warn({ cluster: name }, `An old token still works: ${problem}`);
    }
    if (isUnverified(access)) {
      const pinned = await pinCertificates(store, member);
      const advice = 'Its token has travelled unverified until now, so run flotilla rotate credentials';
      log.warn({ cluster: name }, `Pinned the certificate with SHA-256 ${pinned.join(' and ')}. ${advice}`);
    }
  };

  const checkAll = async () => {
    const { current } = store.catalog;
    for (const member of current.all('members')) {
      const { name } = member;
      if (member.leaving || busy.has(name) || readiness(current, name).ready !== 'True') continue;
      // Not awaited, so that a slow cluster delays neither the other clusters nor the hub's shutdown.
      busy.add(name);
      void maintain(member)
        .catch((error: unknown) => log.warn({ cluster: name }, messageOf(error)))
        .finally(() => busy.delete(name));
    }
    if (await store.keys.isUnderWay()) await store.keys.finish();
  };

  const loop = new Loop(checkAll, {
    everyMs,
    onError: (error) => log.debug(`Cannot tend rotations: ${messageOf(error)}`),
  });
  loop.wake(1000);
  return loop;
}
