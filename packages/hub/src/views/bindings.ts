import {
  builtInKinds,
  compareText,
  hubKinds,
  isKind,
  kindKey,
  numberAt,
  refOfKey,
  worstHealth,
  type JsonObject,
  type ObjectRef,
} from '@flotilla/core';
import { wantedClusters } from '@flotilla/scheduler';
import type { Binding, Reader, Stored } from '@flotilla/store';
import { readiness, shownVersion, worksAffectedBy } from '../status/readiness.ts';
import { karmadaHealth, observationOf, placementMessage, workStatus } from '../status/work-state.ts';
import { renderCondition, serverFields, type View, type ViewChange, type ViewSource } from './view.ts';
import { bindingLabel } from './works.ts';

const builtIn = new Set(builtInKinds.map(kindKey));

/** `web-deployment`, as in Karmada. A custom kind's name can recur in another group, so it gets the template's UID too. */
function bindingName(ref: ObjectRef, templateUid: string): string {
  const name = `${ref.name}-${ref.kind.toLowerCase()}`;
  return builtIn.has(kindKey(ref)) ? name : `${name}-${templateUid}`;
}

function policyAnnotations({ policy, state }: Binding): Record<string, string> | undefined {
  if (state === 'Orphaned') return undefined;
  const { kind, namespace, name } = refOfKey(policy);
  const prefix = `${kind.toLowerCase()}.karmada.io`;
  return { [`${prefix}/name`]: name, ...(namespace && { [`${prefix}/namespace`]: namespace }) };
}

function bindingView(reader: Reader, binding: Stored<'bindings'>): View {
  const ref = refOfKey(binding.template);
  const kind = ref.namespace ? hubKinds.resourceBinding : hubKinds.clusterResourceBinding;
  const name = bindingName(ref, binding.templateUid);
  const works = reader
    .find('works', 'template', binding.template)
    .filter((work) => work.templateUid === binding.templateUid && !work.tombstone)
    .map((work) => ({ work, cluster: readiness(reader, work.cluster) }));
  const version = works.reduce((latest, { work }) => Math.max(latest, shownVersion(reader, work)), binding.version);

  const render = () => {
    const clusters = wantedClusters(binding);
    const targets = works
      .map(({ work, cluster }) => ({ ...workStatus(work, cluster), status: observationOf(work, cluster)?.status }))
      .sort((a, b) => compareText(a.cluster, b.cluster));
    const applied = targets.filter(({ state }) => state === 'Applied').length;
    const since = works.reduce((latest, { work }) => Math.max(latest, work.report?.at ?? 0), binding.createdAt);
    const condition = (type: string, holds: boolean, reason: string, message: string): JsonObject =>
      renderCondition({ type, status: holds ? 'True' : 'False', reason, message, since });
    const isFull = applied > 0 && applied === clusters.length;
    return {
      apiVersion: 'work.karmada.io/v1alpha2',
      kind: kind.kind,
      metadata: {
        name,
        namespace: ref.namespace || undefined,
        labels: bindingLabel(ref, binding.templateUid),
        annotations: policyAnnotations(binding),
        ...serverFields({ ...binding, version }),
      },
      spec: {
        resource: {
          apiVersion: binding.apiVersion,
          kind: ref.kind,
          namespace: ref.namespace || undefined,
          name: ref.name,
          uid: binding.templateUid,
        },
        clusters: clusters.map((cluster) => ({ name: cluster })),
        conflictResolution: binding.placements.some(({ overwrite }) => overwrite) ? 'Overwrite' : 'Abort',
      },
      status: {
        conditions: [
          condition('Scheduled', binding.state === 'Scheduled', binding.state, placementMessage(binding) ?? ''),
          condition(
            'FullyApplied',
            isFull,
            isFull ? 'FullyApplied' : 'NotFullyApplied',
            `Applied to ${applied} of ${clusters.length}`,
          ),
        ],
        aggregatedStatus: targets.map((target) => ({
          clusterName: target.cluster,
          applied: target.state === 'Applied',
          appliedMessage: target.message,
          health: karmadaHealth(target),
          status: target.status,
        })),
        health: worstHealth(targets),
        totals: {
          clusters: clusters.length,
          applied,
          healthy: targets.filter(({ health }) => health?.status === 'Healthy').length,
          ...Object.fromEntries(
            ['replicas', 'readyReplicas'].map((field) => [
              field,
              targets.reduce((sum, { status }) => sum + (numberAt(status, field) ?? 0), 0),
            ]),
          ),
        },
      },
    };
  };
  return { kind, namespace: ref.namespace, name, version, render };
}

/** A binding shows its Works' status, so it changes when they do. */
export const bindingViews: ViewSource = {
  list: (reader, kind) =>
    reader
      .all('bindings')
      .map((binding) => bindingView(reader, binding))
      .filter((view) => isKind(view.kind, kind)),

  changes(reader, commit) {
    const touched = new Map<string, { version: number; before?: Stored<'bindings'> }>();
    for (const change of commit) {
      if (change.table === 'bindings') touched.set(change.key, change);
      const work = change.table === 'works' && (change.after ?? change.before);
      for (const { template } of work ? [work] : worksAffectedBy(reader, change)) {
        const { before } = touched.get(template) ?? { before: reader.get('bindings', template) };
        touched.set(template, { before, version: change.version });
      }
    }
    return [...touched].flatMap(([template, { version, before }]): ViewChange | ViewChange[] => {
      const binding = reader.get('bindings', template);
      const after = binding && bindingView(reader, binding);
      if (!before || before === binding) return { version, before: before && after, after };
      // A template that was deleted and made again has a new binding, perhaps under another name.
      const last = bindingView(reader, before);
      return before.uid === binding?.uid
        ? { version, before: last, after }
        : [
            { version, before: last },
            { version, after },
          ];
    });
  },
};
