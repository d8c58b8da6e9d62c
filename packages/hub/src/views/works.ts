import {
  hubKinds,
  permanentIdLabel,
  refOfKey,
  timestamp,
  withSecretValuesMasked,
  workNamespace,
  type ObjectRef,
} from '@flotilla/core';
import type { Reader, Stored } from '@flotilla/store';
import { readiness, shownVersion, worksAffectedBy } from '../status/readiness.ts';
import { appliedStatus, karmadaHealth, observationOf, workStatus } from '../status/work-state.ts';
import { renderCondition, serverFields, type View, type ViewChange, type ViewSource } from './view.ts';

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

function workView(reader: Reader, work: Stored<'works'>): View {
  const ref = refOfKey(work.template);
  const [namespace, name] = [workNamespace(work.cluster), readableName(ref, work.id)];
  const manifest = reader.get('revisions', work.revision)?.manifest;
  const cluster = readiness(reader, work.cluster);
  const version = shownVersion(reader, work);

  const render = () => {
    const status = workStatus(work, cluster);
    const { reason, message = '' } = status;
    const since = work.report?.at ?? work.createdAt;
    const applied = renderCondition({ type: 'Applied', status: appliedStatus(status), reason, message, since });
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
      spec: { workload: { manifests: manifest ? [withSecretValuesMasked(manifest)] : [] } },
      status: {
        conditions: [{ ...applied, observedGeneration: work.report?.generation }],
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
        drift: status.drift?.map((drift) => ({ ...drift })),
        conflicts: work.report?.conflicts,
      },
    };
  };
  return { kind: hubKinds.work, namespace, name, version, render };
}

export const workViews: ViewSource = {
  list: (reader, _kind, namespace) =>
    reader
      .terms('works', 'cluster')
      .filter((cluster) => namespace === undefined || namespace === workNamespace(cluster))
      .flatMap((cluster) => reader.find('works', 'cluster', cluster))
      .map((work) => workView(reader, work)),

  changes: (reader, commit) =>
    commit.flatMap((change) => {
      const { version } = change;
      if (change.table !== 'works') {
        const views = worksAffectedBy(reader, change).map((work) => workView(reader, work));
        return views.map((view): ViewChange => ({ version, before: view, after: view }));
      }
      const { before, after } = change;
      return { version, before: before && workView(reader, before), after: after && workView(reader, after) };
    }),
};
