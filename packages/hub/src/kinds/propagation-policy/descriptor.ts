import {
  field,
  hubKinds,
  listAt,
  mapAt,
  propagationPolicyProblems,
  propagationSpecSchema,
  someOf,
  stringAt,
} from '@flotilla/core';
import type { Resource } from '@flotilla/core';
import type { KindDescriptor } from '../descriptor.ts';
import { policyColumns } from '../shared-columns.ts';
import { fields } from './fields.ts';

/** The clusters of a propagation policy, as briefly as its placement can be put. */
function destination({ spec }: Resource): string {
  const groups = listAt(spec, 'placement', 'clusterAffinities').map((group) => stringAt(group, 'affinityName'));
  if (groups.length > 0) return groups.join(' then ');
  const affinity = mapAt(spec, 'placement', 'clusterAffinity');
  const strings = (list: unknown[]) => list.filter((item) => typeof item === 'string');
  const names = (list: string) => someOf(strings(listAt(affinity, list)));
  const labelled = Object.entries(mapAt(affinity, 'labelSelector', 'matchLabels')).map((pair) =>
    strings(pair).join('='),
  );
  const tested = ['labelSelector', 'fieldSelector']
    .flatMap((selector) => listAt(affinity, selector, 'matchExpressions'))
    .map((test) => [stringAt(test, 'key'), stringAt(test, 'operator'), strings(listAt(test, 'values')).join('|')])
    .map((words) => words.join(' ').trim());
  const chosen = [names('clusterNames'), ...labelled, ...tested].filter(Boolean).join(', ') || 'all';
  return names('exclude') ? `${chosen} but ${names('exclude')}` : chosen;
}

export const propagationPolicy: KindDescriptor = {
  names: hubKinds.propagationPolicy,
  description: 'Says which clusters get the objects that it selects in its own namespace.',
  columns: {
    usual: policyColumns({ CLUSTERS: destination }),
    wide: {
      PRIORITY: field('spec', 'priority'),
      REPLICAS: field('spec', 'placement', 'replicaScheduling', 'replicaSchedulingType'),
      CONFLICTS: field('spec', 'conflictResolution'),
    },
  },
  rights: { write: 'editor' },
  spec: propagationSpecSchema,
  validate: propagationPolicyProblems,
  fields,
};

export const clusterPropagationPolicy: KindDescriptor = {
  ...propagationPolicy,
  names: hubKinds.clusterPropagationPolicy,
  description: 'Says which clusters get the objects that it selects, in any namespace or in none.',
};
