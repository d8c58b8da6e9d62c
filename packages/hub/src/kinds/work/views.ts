import {
  hubKinds,
  permanentIdLabel,
  refOfKey,
  sameJson,
  timestamp,
  withSecretValuesMasked,
  workNamespace,
  type WaitReason,
  type ObjectRef,
} from '@flotilla/core';
import type { Binding, Change, Reader, Stored, Work } from '@flotilla/store';
import { lastSeenTime, readiness, shownVersion, worksAffectedBy } from '../../status/readiness.ts';
import { appliedStatus, karmadaHealth, observationOf, workStatus } from '../../status/work-state.ts';
import { renderCondition, serverFields, type View, type ViewChange, type ViewSource } from '../views.ts';

/** The label that a binding shares with its Works, and with no others. */
export function bindingLabel({ namespace }: ObjectRef, templateUid: string): Record<string, string> {
  return { [`${namespace ? '' : 'cluster'}resourcebinding.karmada.io/permanent-id`]: templateUid };
}

/** A name that is readable by its start, and unique by its ID. */
export function readableName({ name }: ObjectRef, id: string): string {
  return [
    ...(name
      .toLowerCase()
      .slice(0, 200)
      .match(/[a-z0-9]+/g) ?? []),
    id,
  ].join('-');
}

function holdOn(binding: Binding | undefined, { cluster }: Work): WaitReason | undefined {
  return binding?.waitReasons?.find((hold) => hold.cluster === cluster);
}

/** Why a Work's content is not what is wanted, or is not written. Nothing if it is both. */
function notDispatching(
  { options }: Work,
  hold: WaitReason | undefined,
): { reason: string; message: string } | undefined {
  if (hold && hold.kind !== 'Suspended') return { reason: hold.kind, message: `It is held because ${hold.reason}` };
  if (!hold && !options.suspended) return undefined;
  return { reason: 'SuspendDispatching', message: `Nothing is written because ${hold?.reason ?? 'it is suspended'}` };
}

/** The Works that this change to a binding holds or releases. Those that the commit writes have changes of their own. */
function worksHeldBy(reader: Reader, change: Change, commit: readonly Change[]): Stored<'works'>[] {
  if (change.table !== 'bindings' || sameJson(change.before?.waitReasons, change.after?.waitReasons)) return [];
  const firstVersion = commit[0]?.version ?? change.version;
  return reader
    .find('works', 'template', change.key)
    .filter(
      (work) => work.version < firstVersion && !sameJson(holdOn(change.before, work), holdOn(change.after, work)),
    );
}

function workView(reader: Reader, work: Stored<'works'>): View {
  const ref = refOfKey(work.template);
  const [namespace, name] = [workNamespace(work.cluster), readableName(ref, work.id)];
  const manifest = reader.get('manifests', work.manifestId)?.manifest;
  const cluster = readiness(reader, work.cluster);
  const binding = reader.get('bindings', work.template);
  const hold = holdOn(binding, work);
  const version = Math.max(shownVersion(reader, work), (hold && binding?.version) ?? 0);

  const render = () => {
    const status = workStatus(work, cluster);
    const { reason, message = '' } = status;
    const since = work.report?.at ?? work.createdAt;
    const applied = renderCondition({ type: 'Applied', status: appliedStatus(status), reason, message, since });
    const halt = notDispatching(work, hold);
    return {
      apiVersion: 'work.karmada.io/v1alpha1',
      kind: hubKinds.work.kind,
      metadata: {
        name,
        namespace,
        labels: { [permanentIdLabel]: work.id, ...bindingLabel(ref, work.templateUid) },
        ...serverFields({ ...work, uid: work.id, version }),
        deletionTimestamp: work.tombstone && timestamp(work.tombstone.at),
      },
      spec: {
        workload: { manifests: manifest ? [withSecretValuesMasked(manifest)] : [] },
        suspendDispatching: work.options.suspended,
      },
      status: {
        conditions: [
          { ...applied, observedGeneration: work.report?.generation },
          ...(halt ? [renderCondition({ type: 'Dispatching', status: 'False', ...halt, since })] : []),
        ],
        manifestStatuses: [
          {
            identifier: { ordinal: 0, ...ref },
            health: karmadaHealth(status),
            status: observationOf(work, cluster)?.status,
          },
        ],
        state: status.state,
        health: status.health?.status,
        healthReason: status.health?.reason,
        lastSeenTime: lastSeenTime(cluster),
        drift: status.drift?.map((drift) => ({ ...drift })),
        notKept: status.notKept?.map((field) => ({ ...field })),
        warnings: status.warnings,
        conflicts: work.report?.conflicts,
      },
    };
  };
  return { kind: hubKinds.work, namespace, name, about: ref.namespace, version, render };
}

export const workViews: ViewSource = {
  list: (reader, _kind, namespace) =>
    reader
      .terms('works', 'cluster')
      .filter((cluster) => namespace === undefined || namespace === workNamespace(cluster))
      .flatMap((cluster) => reader.find('works', 'cluster', cluster))
      .map((work) => workView(reader, work)),

  namespaces: (reader) => reader.terms('works', 'cluster').map(workNamespace),

  changes: (reader, commit) =>
    commit.flatMap((change) => {
      const { version } = change;
      if (change.table !== 'works') {
        const works = [...worksAffectedBy(reader, change), ...worksHeldBy(reader, change, commit)];
        const views = works.map((work) => workView(reader, work));
        return views.map((view): ViewChange => ({ version, before: view, after: view }));
      }
      const { before, after } = change;
      return { version, before: before && workView(reader, before), after: after && workView(reader, after) };
    }),
};
