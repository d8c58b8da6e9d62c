import { compareText, isKind, isRolloutKind, refOfKey, type ObjectKey } from '@flotilla/core';
import { needsOf, workKey, type Reader, type Write } from '@flotilla/store';
import { dependenciesAffectedBy, peersAffectedBy } from './affected.ts';
import { watched } from './binding/watches.ts';
import { claim, policiesSelecting } from './claiming/claim.ts';
import { priorityOf } from './claiming/prerequisites.ts';
import { propagationPolicies } from './claiming/selection.ts';
import { dependencyKinds } from './dependencies/references.ts';
import type { ProposedRemoval } from './release/brake-wait.ts';
import { templatesMovedBy } from './rollouts/advance.ts';
import type { Removal } from './succession/removal-order.ts';

/** Higher `schedulePriority` first, then by key, so that the order of arrival does not count. */
export function inOrder(reader: Reader, keys: Iterable<ObjectKey>): ObjectKey[] {
  const sorted = [...keys].sort(compareText);
  if (sorted.length < 2 || !propagationPolicies(reader).some(({ body }) => body.spec.schedulePriority)) return sorted;
  const priority = (key: ObjectKey) => {
    const template = reader.get('objects', key);
    const policy = template && claim(policiesSelecting(reader, template), reader.get('bindings', key));
    return (policy && priorityOf(reader, policy.body.spec)) ?? 0;
  };
  return sorted
    .map((key) => ({ key, priority: priority(key) }))
    .sort((a, b) => b.priority - a.priority)
    .map(({ key }) => key);
}

/** The rollouts that a template is in or leaves and, if it changes rollout, the dependencies that follow it. */
function afterStaging(reader: Reader, template: ObjectKey, rollout: ObjectKey | undefined): ObjectKey[] {
  const last = reader.get('staged', template)?.rollout;
  const followers = last === rollout ? [] : reader.find('works', 'template', template).flatMap(needsOf);
  return [...[rollout, last].filter((key) => key !== undefined), ...followers];
}

/** What is to be decided again because of this write, which is not made yet. */
export function affectedByWrite(reader: Reader, write: Write): ObjectKey[] {
  if (!('put' in write)) {
    if (write.table === 'bindings') return peersAffectedBy(reader, reader.get('bindings', write.delete), undefined);
    if (write.table === 'rollouts')
      return reader.find('staged', 'rollout', write.delete).map(({ template }) => template);
    return write.table === 'staged' ? afterStaging(reader, write.delete, undefined) : [];
  }
  switch (write.table) {
    case 'works': {
      const { cluster, template, generation } = write.put;
      const before = generation > 1 || write.put.brake ? reader.get('works', workKey(cluster, template)) : undefined;
      return dependenciesAffectedBy(before, write.put);
    }
    case 'bindings': {
      const before = reader.get('bindings', write.put.template);
      // From where it now stands, one that is stuck or was rebalanced may have to move on, or be stuck for another reason.
      const isUnsettled = before?.rebalance ?? write.put.watches?.includes(watched.room);
      return [...peersAffectedBy(reader, before, write.put), ...(isUnsettled ? [write.put.template] : [])];
    }
    case 'staged':
      return afterStaging(reader, write.put.template, write.put.rollout);
    case 'rollouts':
      return [write.put.policy, ...templatesMovedBy(reader, reader.get('rollouts', write.put.policy), write.put)];
    default:
      return [];
  }
}

/** What waits to be decided. Each sort goes only when all before it have settled. */
export class RoundQueue {
  readonly templates = new Set<ObjectKey>();
  /** After the workloads, so that none is removed just before a workload comes to need it. */
  readonly dependencies = new Set<ObjectKey>();
  /** For the brake. */
  readonly removals = new Map<ObjectKey, ProposedRemoval[]>();
  /** Past the brake, and to be ordered after the writes of their change. */
  readonly unordered = new Map<ObjectKey, Removal[]>();
  readonly rollouts = new Set<ObjectKey>();

  add(keys: Iterable<ObjectKey>): void {
    for (const key of keys) {
      const ref = refOfKey(key);
      if (isRolloutKind(ref)) this.rollouts.add(key);
      else (dependencyKinds.some((kind) => isKind(ref, kind)) ? this.dependencies : this.templates).add(key);
    }
  }
}
