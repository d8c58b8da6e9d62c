import { listAt, resting, stringAt, type Health, type JsonObject } from '@flotilla/core';
import { isMissingRight, unlessForbidden, type Requester } from '../member/connection.ts';
import { annotationOf, isTerminating, namespaceOf, uidOf } from '../member/metadata.ts';
import type { TimedHealth } from './stale-status.ts';

const lateBinding = 'WaitForFirstConsumer';
const recheckMs = { soonest: 2000, latest: 60_000 };

/** The volume controller reports late binding in an Event, which is often readable when StorageClasses are not. */
async function hasWaitEvent(connection: Requester, claim: JsonObject): Promise<true | undefined> {
  const query = { fieldSelector: `involvedObject.uid=${uidOf(claim)},reason=${lateBinding}`, limit: '1' };
  const path = `/api/v1/namespaces/${encodeURIComponent(namespaceOf(claim))}/events`;
  const events = await connection.send({ method: 'GET', path, query }).catch(unlessForbidden);
  return listAt(events, 'items').length > 0 || undefined;
}

/** Whether the StorageClass is WaitForFirstConsumer. Undefined if that cannot be determined yet. */
async function bindsLate(connection: Requester, claim: JsonObject, className: string): Promise<boolean | undefined> {
  try {
    const storageClass = await connection.get(
      `/apis/storage.k8s.io/v1/storageclasses/${encodeURIComponent(className)}`,
    );
    return storageClass && stringAt(storageClass, 'volumeBindingMode') === lateBinding;
  } catch (error) {
    if (isMissingRight(error)) return hasWaitEvent(connection, claim);
    throw error;
  }
}

/** A pending PersistentVolumeClaim is healthy and `resting` if its class is WaitForFirstConsumer and no pod uses it. */
export async function judgePendingClaim(
  connection: Requester,
  claim: JsonObject,
  pending: Health,
  now: number,
): Promise<TimedHealth> {
  const className = stringAt(claim, 'spec', 'storageClassName');
  const hasConsumer = annotationOf(claim, 'volume.kubernetes.io/selected-node');

  if (!className || hasConsumer || isTerminating(claim) || stringAt(claim, 'spec', 'volumeName'))
    return { health: pending };
  const isLate = await bindsLate(connection, claim, className);
  if (isLate)
    return { health: resting(`The claim waits for its first consumer, as the StorageClass ${className} has it`) };
  if (isLate === false) return { health: pending };
  // The StorageClass may be created later, which causes no watch event on the claim.
  const ageMs = now - Date.parse(stringAt(claim, 'metadata', 'creationTimestamp') ?? '') || 0;
  return { health: pending, requeueAfterMs: Math.min(Math.max(ageMs / 4, recheckMs.soonest), recheckMs.latest) };
}
