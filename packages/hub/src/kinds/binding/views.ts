import type { View, ViewChange } from '@flotilla/apiserver';
import { hubKinds, isKind, refOfKey } from '@flotilla/core';
import type { Binding, Reader, Stored } from '@flotilla/store';
import { readiness, shownVersion, worksAffectedBy } from '../../status/readiness.ts';
import { bindingLabel, serverFields, type ViewSource } from '../views.ts';
import { bindingName, bindingSpec, wantedReplicas } from './spec.ts';
import { bindingStatus } from './status.ts';

function policyAnnotations({ policy, state }: Binding): Record<string, string> | undefined {
  if (policy === undefined || state === 'Orphaned') return undefined;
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
  const replicas = wantedReplicas(reader, binding);
  const dependents = binding.required ? reader.find('works', 'needs', binding.template) : [];

  const render = () => ({
    apiVersion: 'work.karmada.io/v1alpha2',
    kind: kind.kind,
    metadata: {
      name,
      namespace: ref.namespace || undefined,
      labels: bindingLabel(ref, binding.templateUid),
      annotations: policyAnnotations(binding),
      ...serverFields({ ...binding, version }),
    },
    spec: bindingSpec(binding, replicas, dependents),
    status: bindingStatus(binding, works),
  });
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
      const last = bindingView(reader, before);
      if (before.uid === binding?.uid) return { version, before: last, after };
      // A template that was deleted and made again has a new binding, perhaps under another name.
      return [
        { version, before: last },
        { version, after },
      ];
    });
  },
};
