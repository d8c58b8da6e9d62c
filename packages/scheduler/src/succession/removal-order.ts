import { kindKey, refOfKey, sameJson, type ObjectKey } from '@flotilla/core';
import { workKey, type Reader, type Work } from '@flotilla/store';
import { bundlesOf, groupsOf, policiesOf } from '../works/groups.ts';
import { GroupContents } from './group-contents.ts';
import { mayBeWorking } from './standing.ts';
import { kindOf, movePreconditions, writePreconditions, type Precondition } from './preconditions.ts';

/** A removal that has passed the rest of the gate. */
export interface Removal {
  cluster: string;
  template: ObjectKey;
  /** Its template has left the user's files. Otherwise it only leaves this cluster. */
  isPruned: boolean;
}

/** It can refuse writes, and nothing needs it in order to run. */
function isRestriction({ template }: Work): boolean {
  const { group, kind } = refOfKey(template);
  return group === 'admissionregistration.k8s.io' || (group === '' && ['ResourceQuota', 'LimitRange'].includes(kind));
}

interface RemovalFacts extends Pick<Removal, 'isPruned'> {
  /** Its template is gone. Under a rollout, the cluster may yet have to be given that change. */
  isDeleted: boolean;
  isInTheWay: boolean;
}

/** Whether one of its group's waits holds up this copy. */
function delays(condition: Precondition, old: Work, { isPruned, isDeleted, isInTheWay }: RemovalFacts): boolean {
  const { until, on, isBlocked, replacedAt = Infinity } = condition;
  if (until === 'confirmed') return isDeleted;
  if (until === 'placed' && !isPruned) return false;
  if (until === 'moved') return !isInTheWay;
  if (isRestriction(old) && kindKey(refOfKey(on[0])) !== kindOf(old)) return false;
  if (until === 'applied') return !(isInTheWay && isBlocked);
  return !isInTheWay && mayBeWorking(old) && old.createdAt < replacedAt;
}

/**
 * Judges whether each removal has to wait for the writes of its change, once the round has released all of those. A
 * copy that works waits until each write is applied, and until each that replaces something that worked is healthy. A
 * copy that does not work, or is in a write's way, waits only until they are applied. A restriction waits only for
 * writes of its own kind.
 * @returns The Works whose verdict has changed.
 */
export function orderRemovals(reader: Reader, removals: readonly Removal[]): Work[] {
  const contents = new GroupContents(
    reader,
    new Set(removals.map(({ cluster, template }) => workKey(cluster, template))),
  );
  const known = new Map<string, Precondition[]>();
  const once = (key: string, find: () => Precondition[]) => known.get(key) ?? known.set(key, find()).get(key) ?? [];

  return removals.flatMap(({ cluster, template, isPruned }): Work | [] => {
    const work = reader.get('works', workKey(cluster, template));
    if (!work) return [];
    const groups = groupsOf(reader, work);
    // A template that stands alone and only leaves a cluster is no part of what its namespace is sent.
    const written = isPruned ? groups : bundlesOf(reader, work);
    const lists = [
      ...written.map((group) =>
        once(`write ${cluster} ${group}`, () => writePreconditions(reader, contents, group, cluster)),
      ),
      ...[...groups, ...policiesOf(reader, work)].map((group) =>
        once(`move ${cluster} ${group}`, () => movePreconditions(contents, group, cluster)),
      ),
    ];
    const isInTheWay = reader.find('works', 'blockedBy', template).some((other) => other.cluster === cluster);
    const facts = { isPruned, isDeleted: !reader.get('objects', template), isInTheWay };
    const applies = (condition: Precondition) => delays(condition, work, facts);
    const first = (matches: (condition: Precondition) => boolean) =>
      lists.map((list) => list.findLast(matches)).find(Boolean);
    // It keeps to one wait for as long as that lasts, and so is not rewritten at every report of a large change.
    const [last] = work.removalOrder?.verdict === 'waiting' ? work.removalOrder.on : [];
    const condition = (last && first((one) => one.on[0] === last && applies(one))) || first(applies);
    const removalOrder: Work['removalOrder'] = condition
      ? { verdict: 'waiting', reason: condition.reason, on: condition.on }
      : { verdict: 'passed' };
    return sameJson(removalOrder, work.removalOrder) ? [] : { ...work, removalOrder };
  });
}
