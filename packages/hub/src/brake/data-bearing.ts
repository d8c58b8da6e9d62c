import { compareRemovals, grouped, keyOf, refOfKey } from '@flotilla/core';
import type { DeleteResult, HoldList, ObjectRemoval } from '@flotilla/core';
import { isWorkOf } from '@flotilla/scheduler';
import { workKey, type HubStore } from '@flotilla/store';
import { readiness } from '../status/readiness.ts';
import { removalsOf } from './removals.ts';

const answerMs = 3000;

/** The removals from one cluster that its agent finds to be data-bearing. Empty if the agent does not answer. */
async function askMember(store: HubStore, cluster: string, removals: ObjectRemoval[]): Promise<ObjectRemoval[]> {
  const { current } = store.catalog;
  const member = current.get('members', cluster);
  const copies = removals.flatMap((removal) => {
    const uid = current.get('works', workKey(cluster, keyOf(removal)))?.memberUid;
    return uid === undefined || removal.dataBearing ? [] : { removal, uid };
  });
  if (!member || copies.length === 0 || readiness(current, cluster).ready !== 'True') return [];
  const objects = copies.map(({ removal, uid }) => ({ ref: refOfKey(keyOf(removal)), uid }));
  const answer = await store.member(member).ask({ type: 'dataBearing', objects }, answerMs);
  const found = new Set(answer && 'uids' in answer ? answer.uids : []);
  return copies.flatMap(({ removal, uid }) => (found.has(uid) ? removal : []));
}

/** Marks the removals that only the member knows to be data-bearing, such as a custom resource that owns claims. */
export async function withDataBearing<T extends { removals: ObjectRemoval[] }>(
  store: HubStore,
  preview: T,
): Promise<T> {
  const byCluster = [...grouped(preview.removals, ({ cluster }) => cluster)];
  const found = new Set((await Promise.all(byCluster.map(([cluster, own]) => askMember(store, cluster, own)))).flat());
  const removals = preview.removals.map((one): ObjectRemoval => (found.has(one) ? { ...one, dataBearing: true } : one));
  return { ...preview, removals: removals.sort(compareRemovals) };
}

export async function holdsWithDataBearing<T extends HoldList>(store: HubStore, list: T): Promise<T> {
  return { ...list, holds: await Promise.all(list.holds.map((hold) => withDataBearing(store, hold))) };
}

/** Like `withDataBearing`, for the preview of an application's deletion. */
export async function deletionWithDataBearing<T extends DeleteResult>(
  store: HubStore,
  preview: T,
  app: string,
): Promise<T> {
  const { current } = store.catalog;
  const works = preview.objects.flatMap((object) =>
    current
      .find('works', 'template', keyOf(object))
      .filter((work) => (work.variants ? isWorkOf(work, app) : object.outcome === 'deleted')),
  );
  const { removals } = await withDataBearing(store, { removals: removalsOf(current, works) });
  const bearing = [...(preview.dataBearing ?? []), ...removals.filter(({ dataBearing }) => dataBearing)];
  return { ...preview, dataBearing: [...new Set(bearing.map(keyOf))].map(refOfKey) };
}
