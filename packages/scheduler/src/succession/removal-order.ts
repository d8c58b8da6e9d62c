import { kindKey, refOfKey, sameRecord, type ObjectKey } from '@flotilla/core';
import { workKey, type Reader, type Work } from '@flotilla/store';
import { cached } from '../cached.ts';
import { bundlesOf, groupsOf, policiesOf } from '../works/groups.ts';
import { mayBeWorking } from '../works/health.ts';
import { GroupContents } from './group-contents.ts';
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
  const proposed = new Set(removals.map(({ cluster, template }) => workKey(cluster, template)));
  const contents = new GroupContents(reader, proposed);
  const known = new Map<string, Precondition[]>();

  return removals.flatMap(({ cluster, template, isPruned }): Work | [] => {
    const work = reader.get('works', workKey(cluster, template));
    if (!work) return [];
    const groups = groupsOf(reader, work);
    // A template that stands alone and only leaves a cluster is no part of what its namespace is sent.
    const written = isPruned || bundlesOf(reader, work, 'release').length > 0 ? groups : [];
    const ofWrites = (group: string) =>
      cached(known, `write ${cluster} ${group}`, () => writePreconditions(reader, contents, group, cluster));
    const ofMoves = (group: string) =>
      cached(known, `move ${cluster} ${group}`, () => movePreconditions(contents, group, cluster));
    const lists = [...written.map(ofWrites), ...[...groups, ...policiesOf(reader, work)].map(ofMoves)];
    const isInTheWay = reader.find('works', 'blockedBy', template).some((other) => other.cluster === cluster);
    const facts = { isPruned, isDeleted: !reader.get('objects', template), isInTheWay };
    const applies = (condition: Precondition) => delays(condition, work, facts);
    const first = (matches: typeof applies) => lists.map((list) => list.findLast(matches)).find(Boolean);
    // It keeps to one wait for as long as that lasts, and so is not rewritten at every report of a large change.
    const [last] = work.removalOrder?.verdict === 'waiting' ? work.removalOrder.on : [];
    const condition = (last && first((one) => one.on[0] === last && applies(one))) || first(applies);
    const removalOrder: Work['removalOrder'] = condition
      ? { verdict: 'waiting', reason: condition.reason, on: condition.on }
      : { verdict: 'passed' };
    return sameRecord(removalOrder, work.removalOrder) ? [] : { ...work, removalOrder };
  });
}
