import { condition, created, field, hubKinds, listAt, named, numberAt, someOf, stringAt } from '@flotilla/core';
import type { Resource } from '@flotilla/core';
import type { KindDescriptor } from '../descriptor.ts';
import { bindingViews } from './views.ts';

/** A binding's clusters, each with its share if it has less than the whole. */
function clustersOf({ spec }: Resource): string[] {
  const needed = listAt(spec, 'requiredBy').flatMap((dependent) => listAt(dependent, 'clusters'));
  const texts = [...listAt(spec, 'clusters'), ...needed].map((cluster) => {
    const share = numberAt(cluster, 'replicas');
    return `${stringAt(cluster, 'name')}${share === undefined || share === numberAt(spec, 'replicas') ? '' : `=${share}`}`;
  });
  return [...new Set(texts)];
}

export const resourceBinding: KindDescriptor = {
  names: hubKinds.resourceBinding,
  description: 'The clusters on which one namespaced template is wanted, and how it fares on each. Read-only.',
  columns: {
    usual: {
      ...named,
      SCHEDULED: field('status', 'state'),
      APPLIED: condition('FullyApplied', 'status'),
      HEALTH: field('status', 'health'),
      CLUSTERS: (object) => someOf(clustersOf(object), 5),
      ...created,
    },
  },
  rights: { write: 'nobody' },
  views: bindingViews,
};

export const clusterResourceBinding: KindDescriptor = {
  ...resourceBinding,
  names: hubKinds.clusterResourceBinding,
  description: 'The clusters on which one cluster-scoped template is wanted, and how it fares on each. Read-only.',
};
