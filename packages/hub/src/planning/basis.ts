import { createHash } from 'node:crypto';
import { describeKey, isTemplateKind, keyOf, refOf, stringifyJson, type WaitReason } from '@flotilla/core';
import { workKey, type Reader } from '@flotilla/store';
import type { Forecast } from './forecast.ts';
import type { Transition } from './transitions.ts';

/** One thing that a plan rests on: a stored object or, with a cluster, what is to happen to it there. */
interface Premise {
  key: string;
  cluster?: string;
  digest: string;
}

/**
 * What a plan rests on: the objects that it names or writes, and what it found would follow on each cluster. Whatever
 * else changes, it is as true as it was.
 */
export interface Basis {
  version: number;
  premises: Premise[];
}

function digestOf(...values: unknown[]): string {
  return createHash('sha256').update(stringifyJson(values)).digest('base64');
}

/** A hold that only waits for a member's report may end at any time, and the same follows. */
function lastingKindOf(hold: WaitReason | undefined): string | undefined {
  return hold && ['Replacement', 'Removing', 'Rollout'].includes(hold.kind) ? undefined : hold?.kind;
}

export function basisOf(
  { result, before, after }: Forecast,
  transitions: readonly Transition[],
  version: number,
): Basis {
  const written = after.state.changes().flatMap(({ table, key }) => (table === 'objects' ? key : []));
  const objects = [...new Set([...result.objects.map(keyOf), ...written])].map((key) => {
    const { uid, body, applications } = before.state.get('objects', key) ?? {};
    return { key, digest: digestOf(uid, body, applications) };
  });
  // Retries, and what a rollout withholds with or without the change, are left out: they follow from status reports.
  const effects = new Map<string, Premise>();
  for (const { template: key, cluster, from, to, held } of transitions.filter(
    (one) => !one.isRetry && !one.awaitsRollout,
  )) {
    const place = workKey(cluster, key);
    const stages = after.state.get('objects', after.state.get('staged', key)?.rollout ?? '')?.body.spec;
    const digest = digestOf(
      effects.get(place)?.digest,
      stages,
      from,
      to?.manifest,
      to?.options,
      to?.tombstone,
      lastingKindOf(held),
    );
    effects.set(place, { key, cluster, digest });
  }
  return { version, premises: [...objects, ...effects.values()] };
}

/** Says what differs. Empty if the plan still holds. */
export function whatChanged(planned: Basis, now: Basis, reader: Reader): string[] {
  const byPlace = ({ premises }: Basis) => new Map(premises.map((one) => [workKey(one.cluster ?? '', one.key), one]));
  const [was, is] = [byPlace(planned), byPlace(now)];
  const differing = [...new Map([...was, ...is])].filter(([place]) => was.get(place)?.digest !== is.get(place)?.digest);
  const edited = new Set(differing.flatMap(([, { key, cluster }]) => (cluster === undefined ? key : [])));
  const effects = differing.flatMap(([place, { key, cluster }]) => {
    if (cluster === undefined || edited.has(key)) return [];
    const how = !was.has(place)
      ? 'be affected too'
      : !is.has(place)
        ? 'no longer be affected'
        : 'be affected otherwise';
    return `${describeKey(key)} on ${cluster} would ${how}`;
  });
  const likelyCauses = effects.length === 0 ? [] : policiesWrittenSince(reader, planned.version);
  return [...[...new Set([...edited, ...likelyCauses])].map((key) => `${describeKey(key)} has changed`), ...effects];
}

const maxLikelyCauses = 5;

/** The latest policies and Clusters, which are the likely cause when an unchanged template would fare otherwise. */
function policiesWrittenSince(reader: Reader, version: number): string[] {
  return reader
    .all('objects')
    .filter((object) => object.version > version && !isTemplateKind(refOf(object.body)))
    .sort((a, b) => b.version - a.version)
    .slice(0, maxLikelyCauses)
    .map(({ key }) => key);
}
