import type { View, ViewChange } from '@flotilla/apiserver';
import { hubKinds, isKind, refOfKey } from '@flotilla/core';
import { Draft, type Binding, type Reader, type Stored } from '@flotilla/store';
import { worksAffectedBy } from '../../status/readiness.ts';
import { totalsOf } from '../../status/totals.ts';
import { bindingLabel, serverFields, type ViewSource } from '../views.ts';
import { bindingName, bindingSpec, wantedReplicas } from './spec.ts';
import { bindingStatus } from './status.ts';

function policyAnnotations({ policy, state }: Binding): Record<string, string> | undefined {
  if (policy === undefined || state === 'Orphaned') return undefined;
  const { kind, namespace, name } = refOfKey(policy);
  const prefix = `${kind.toLowerCase()}.karmada.io`;
  return { [`${prefix}/name`]: name, ...(namespace && { [`${prefix}/namespace`]: namespace }) };
}

/** A state that has this binding: the reader's own, unless the binding has been deleted since. */
function stateWith(reader: Reader, binding: Stored<'bindings'>): { state: Reader; binding: Stored<'bindings'> } {
  const current = reader.get('bindings', binding.template);
  if (current?.uid === binding.uid) return { state: reader, binding: current };
  const state = new Draft(reader);
  state.reinstate('bindings', binding);
  return { state, binding };
}

/** A binding is as large as the fleet, so its view keeps no Works, and shows it as it is when it is rendered. */
function bindingView(reader: Reader, row: Stored<'bindings'>): View {
  const ref = refOfKey(row.template);
  const kind = ref.namespace ? hubKinds.resourceBinding : hubKinds.clusterResourceBinding;
  const name = bindingName(ref, row.templateUid);
  const versionOf = (binding: Stored<'bindings'>) =>
    Math.max(binding.version, totalsOf(reader).of(row.template).version);

  const render = () => {
    const { state, binding } = stateWith(reader, row);
    const dependents = binding.required ? state.find('works', 'needs', binding.template) : [];
    return {
      apiVersion: 'work.karmada.io/v1alpha2',
      kind: kind.kind,
      metadata: {
        name,
        namespace: ref.namespace || undefined,
        labels: bindingLabel(ref, binding.templateUid),
        annotations: policyAnnotations(binding),
        ...serverFields({ ...binding, version: versionOf(binding) }),
      },
      spec: bindingSpec(binding, wantedReplicas(state, binding), dependents),
      status: bindingStatus(state, binding),
    };
  };
  return {
    kind,
    namespace: ref.namespace,
    name,
    render,
    isLive: true,
    get version() {
      return versionOf(row);
    },
  };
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
