import {
  clusterKey,
  whyHealthIsUnreliable,
  isCluster,
  isHelmManaged,
  isRolloutPolicy,
  kindKey,
  progressing,
  refOf,
  stringAt,
  type ObjectKey,
} from '@flotilla/core';
import { wantedClusters } from '@flotilla/scheduler';
import type { Binding, Change, Reader, Stored, Work } from '@flotilla/store';
import { managedFieldsOf } from '../../../apiserver/src/managed-fields/managed-fields.ts';
import { readiness, shownVersion, worksAffectedBy } from '../status/readiness.ts';
import { clustersAffectedBy } from '../status/suspensions.ts';
import { hasStatus, templateStatus, type Target } from '../status/template-status.ts';
import { observationOf, workStatus } from '../status/work-state.ts';
import { sharesOf, wantedReplicas } from '../kinds/binding/spec.ts';
import { shownCluster } from '../kinds/cluster/status.ts';
import { withDefaults } from '../../../apiserver/src/defaults/defaults.ts';
import { awaitedPlacement } from './helm.ts';
import { shownRollout, withRollout } from './rollouts.ts';
import { serverFields, type Shown, type View, type ViewSource } from '../kinds/views.ts';

/** @param works By cluster. */
function targetsOf(reader: Reader, binding: Binding, works: ReadonlyMap<string, Work>, isReleased: boolean): Target[] {
  const holds = new Map(binding.waitReasons?.map(({ cluster, reason }) => [cluster, `It is held because ${reason}`]));
  const shares = sharesOf(binding);
  return wantedClusters(binding).map((cluster) => {
    const work = works.get(cluster);
    const state = readiness(reader, cluster);
    const health = work && isReleased && !holds.has(cluster) ? workStatus(work, state).health : undefined;
    const observed = health && work && observationOf(work, state);
    const doubt = observed && whyHealthIsUnreliable({ ...observed, suspended: work.options.suspended });
    const target = { cluster, share: shares.get(cluster), observed, isInDoubt: doubt !== undefined };
    if (doubt && health.status === 'Healthy')
      return { ...target, health: progressing(`It does not count while ${doubt}`) };
    return {
      ...target,
      health: health ?? progressing(holds.get(cluster) ?? 'The latest change has not been sent there'),
    };
  });
}

/** Stands for replicas that could not be divided, so that the shares of before do not read as ready for them. */
function undivided(reader: Reader, binding: Binding): Target[] {
  const [claimed] = binding.placements;
  if (!claimed?.unplaceable || sharesOf(binding).size === 0 || wantedReplicas(reader, binding) === claimed.replicas)
    return [];
  return [{ cluster: 'Not placed', share: 0, health: progressing(claimed.unplaceable) }];
}

/**
 * A Pod is healthy both running and finished, and of equally healthy targets the first gives the status. It must not
 * read as Succeeded, which ends a Helm hook or test, while it still runs somewhere.
 */
function finishedLast(targets: readonly Target[]): Target[] {
  const isFinished = ({ observed }: Target) => Number(stringAt(observed?.status, 'phase') === 'Succeeded');
  return targets.toSorted((a, b) => isFinished(a) - isFinished(b));
}

function ofTemplate(reader: Reader, template: Stored<'objects'>): Shown | undefined {
  const { key, uid, body, generation, createdAt } = template;
  if (!hasStatus(body) && !isHelmManaged(body)) return undefined;
  const stored = reader.get('bindings', key);
  const binding = stored?.templateUid === uid ? stored : undefined;
  const awaited = awaitedPlacement(reader, template, binding);
  const unplaced = awaited ? [{ cluster: 'Not placed', health: awaited }] : [];
  if (!binding) return awaited && { status: templateStatus(body, generation, unplaced, createdAt), version: 0 };

  const works = new Map(reader.find('works', 'template', key).map((work) => [work.cluster, work]));
  const isReleased = binding.templateGeneration === generation;
  const targets = [...undivided(reader, binding), ...finishedLast(targetsOf(reader, binding, works, isReleased))];
  if (targets.length === 0 && !isHelmManaged(body)) return undefined;
  const status = templateStatus(body, generation, targets.length > 0 ? targets : unplaced, binding.createdAt);
  return {
    status: status && isReleased ? withRollout(reader, template, binding, status) : status,
    version: [...works.values()].reduce(
      (latest, work) => Math.max(latest, shownVersion(reader, work)),
      binding.version,
    ),
  };
}

export function objectView(reader: Reader, object: Stored<'objects'>): View & { hasStatus: boolean } {
  const { body } = object;
  const { namespace, name, ...kind } = refOf(body);
  const shown = (isCluster(body) ? shownCluster : isRolloutPolicy(body) ? shownRollout : ofTemplate)(reader, object);
  const version = Math.max(object.version, shown?.version ?? 0);
  const render = () => ({
    ...withDefaults(body),
    metadata: {
      ...body.metadata,
      ...serverFields({ ...object, version }),
      // Worked out only if the object is sent, and not for each one that a selector or a table looks at.
      get managedFields() {
        return managedFieldsOf(reader, object);
      },
    },
    ...(shown?.status && { status: shown.status }),
  });
  return { kind, namespace, name, version, render, hasStatus: shown !== undefined };
}

/** The objects whose status this change may alter. */
function statusesAffectedBy(reader: Reader, change: Change): ObjectKey[] {
  if (change.table === 'bindings' || change.table === 'rollouts') return [change.key];
  if (change.table === 'works') return change.after ? [change.after.template] : [];
  if (change.table === 'suspensions') return clustersAffectedBy(reader, change);
  if (change.table === 'capacities') return [clusterKey(change.key)];
  if (change.table !== 'members' && change.table !== 'memberStatuses') return [];
  return [clusterKey(change.key), ...worksAffectedBy(reader, change).map(({ template }) => template)];
}

/** Templates, policies and Clusters. */
export const objectViews: ViewSource = {
  list: (reader, kind) => reader.find('objects', 'kind', kindKey(kind)).map((object) => objectView(reader, object)),

  changes(reader, commit) {
    const touched = new Map<string, { version: number; before?: Stored<'objects'>; after?: Stored<'objects'> }>();
    for (const change of commit) {
      if (change.table === 'objects') touched.set(change.key, change);
      for (const key of statusesAffectedBy(reader, change)) {
        const object = reader.get('objects', key);
        if (object)
          touched.set(key, { ...(touched.get(key) ?? { before: object, after: object }), version: change.version });
      }
    }
    return [...touched.values()].flatMap(({ version, before, after }) => {
      const view = after && objectView(reader, after);
      if (before !== after) return { version, before: before && objectView(reader, before), after: view };
      return view?.hasStatus ? { version, before: view, after: view } : [];
    });
  },
};
