import { describeKey, grouped, isBuiltInGroup, kindKey, refOfKey, sameJson } from '@flotilla/core';
import type { ObjectKey } from '@flotilla/core';
import { workKey, type Reader, type Work } from '@flotilla/store';
import { podSpecOf } from '../workloads/pod-spec.ts';
import { bundlesOf, groupsOf, policiesOf, type Copy } from './groups.ts';
import { Parts } from './parts.ts';
import { isApplied, isProven, wasLastHealthy } from './standing.ts';

/** A removal that has passed the rest of the gate. */
export interface Removal {
  cluster: string;
  template: ObjectKey;
  /** Its template has left the user's files. Otherwise it only leaves this cluster. */
  isPruned: boolean;
}

/** One thing that a group's removals on one cluster wait for. */
interface Wait {
  /** A clause that can follow "because". */
  reason: string;
  /** The template that is waited for, and then any other on which the wait depends. */
  on: ObjectKey[];
  until: 'applied' | 'healthy' | 'moved';
  /** The write is kept out by an object that is itself to be removed. */
  hasRivals?: boolean;
}

const kindOf = ({ template }: Copy) => kindKey(refOfKey(template));

/** Whether it serves something itself, so that an object of another kind can do its job: a StatefulSet a Deployment's. */
function serves(reader: Reader, work: Work): boolean {
  const { group, kind } = refOfKey(work.template);
  const manifest = reader.get('revisions', work.revision)?.manifest;
  return !isBuiltInGroup(group) || kind === 'Ingress' || (manifest !== undefined && podSpecOf(manifest) !== undefined);
}

/** What the removals wait for among these writes. */
function waitsAmong(
  reader: Reader,
  writes: readonly Work[],
  leaving: readonly Work[],
  place: (work: Work) => string = () => '',
): Wait[] {
  const newKinds = new Set(writes.filter(({ changedAt }) => changedAt === undefined).map(kindOf));
  const working = grouped(leaving.filter(wasLastHealthy), kindOf);
  const retiredKind = leaving.find((old) => wasLastHealthy(old) && !newKinds.has(kindOf(old)) && serves(reader, old));
  /** What worked before this write: its own earlier content, or a leaving object whose job it may take. */
  const predecessorOf = (work: Work) =>
    work.everHealthy ? work : (working.get(kindOf(work))?.[0] ?? (serves(reader, work) ? retiredKind : undefined));

  return writes.flatMap((work): Wait | [] => {
    if (isProven(work)) return [];
    const name = describeKey(work.template) + place(work);
    const hasRivals = work.rivals !== undefined;
    if (!isApplied(work))
      return { until: 'applied', reason: `${name} is not applied yet`, on: [work.template], hasRivals };
    const predecessor = predecessorOf(work);
    if (!predecessor) return [];
    return { until: 'healthy', reason: `${name} is not healthy yet`, on: [work.template, predecessor.template] };
  });
}

/** A group's writes are those of its Works that got their content after the leaving copies were made. */
function writeWaits(reader: Reader, parts: Parts, group: string, cluster: string): Wait[] {
  const { leaving, staying, held } = parts.of(group, cluster);
  const since = leaving.reduce((earliest, { createdAt }) => Math.min(earliest, createdAt), Infinity);
  const isWrite = ({ changedAt, createdAt }: Work) => (changedAt ?? createdAt) > since;
  if (staying.length + held.length > 0) {
    return [
      ...held.map((key): Wait => ({ until: 'applied', reason: `${describeKey(key)} is held`, on: [key] })),
      ...waitsAmong(reader, staying.filter(isWrite), leaving),
    ];
  }
  // The whole group leaves the cluster. What it renames on the way has its successor on another.
  const renamed = leaving.filter(({ template }) => !reader.get('objects', template));
  const kinds = new Set(renamed.map(kindOf));
  const elsewhere = (kinds.size > 0 ? reader.all('members') : [])
    .flatMap(({ name }) => parts.of(group, name).staying)
    .filter((work) => work.createdAt > since && kinds.has(kindOf(work)));
  return waitsAmong(reader, elsewhere, renamed, (work) => ` on ${work.cluster}`);
}

/** Pods that have yet to move may need whatever else leaves with them. */
function moveWaits(parts: Parts, group: string, cluster: string): Wait[] {
  return parts.of(group, cluster).leaving.flatMap(({ template, successors }): Wait | [] => {
    const reason = `${describeKey(template)}, which leaves with it, has not moved yet`;
    return successors ? { until: 'moved', reason, on: [template] } : [];
  });
}

/**
 * Judges whether each removal has to wait for the writes of its change, once the round has released all of those. A
 * copy that works waits until each write is applied, and until each that replaces something that worked is healthy. A
 * copy that does not work, or is in a write's way, waits only until they are applied.
 * @returns The Works whose verdict has changed.
 */
export function orderRemovals(reader: Reader, removals: readonly Removal[]): Work[] {
  const parts = new Parts(reader, new Set(removals.map(({ cluster, template }) => workKey(cluster, template))));
  const known = new Map<string, Wait[]>();
  const once = (key: string, find: () => Wait[]) => known.get(key) ?? known.set(key, find()).get(key) ?? [];

  return removals.flatMap(({ cluster, template, isPruned }): Work | [] => {
    const work = reader.get('works', workKey(cluster, template));
    if (!work) return [];
    const groups = groupsOf(reader, work);
    // A template that stands alone and only leaves a cluster is no part of what its namespace is sent.
    const written = isPruned ? groups : bundlesOf(reader, work);
    const lists = [
      ...written.map((group) => once(`write ${cluster} ${group}`, () => writeWaits(reader, parts, group, cluster))),
      ...[...groups, ...policiesOf(reader, work)].map((group) =>
        once(`move ${cluster} ${group}`, () => moveWaits(parts, group, cluster)),
      ),
    ];
    const isInTheWay = reader.find('works', 'rivals', template).some((other) => other.cluster === cluster);
    const applies = ({ until, hasRivals }: Wait) =>
      isInTheWay ? until === 'applied' && !hasRivals : until !== 'healthy' || wasLastHealthy(work);
    const first = (matches: (wait: Wait) => boolean) => lists.map((list) => list.findLast(matches)).find(Boolean);
    // It keeps to one wait for as long as that lasts, and so is not rewritten at every report of a large change.
    const [last] = work.removalOrder?.verdict === 'waiting' ? work.removalOrder.on : [];
    const wait = (last && first((one) => one.on[0] === last && applies(one))) || first(applies);
    const removalOrder: Work['removalOrder'] = wait
      ? { verdict: 'waiting', reason: wait.reason, on: wait.on }
      : { verdict: 'passed' };
    return sameJson(removalOrder, work.removalOrder) ? [] : { ...work, removalOrder };
  });
}
