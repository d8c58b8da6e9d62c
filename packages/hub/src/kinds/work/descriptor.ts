import { created, field, hubKinds, listAt, mapAt, permanentIdLabel, stringAt, workNamespace } from '@flotilla/core';
import type { KindDescriptor } from '../descriptor.ts';
import { refText } from '../shared-columns.ts';
import { workViews } from './views.ts';

export const work: KindDescriptor = {
  names: hubKinds.work,
  description: 'One template as it is released to one cluster, in the namespace karmada-es-<cluster>. Read-only.',
  columns: {
    usual: {
      CLUSTER: ({ metadata }) => metadata.namespace?.slice(workNamespace('').length),
      OBJECT: (object) => {
        const [manifest] = listAt(object, 'spec', 'workload', 'manifests');
        return refText(stringAt(manifest, 'kind'), mapAt(manifest, 'metadata'));
      },
      STATE: field('status', 'state'),
      HEALTH: field('status', 'health'),
      ID: ({ metadata }) => metadata.labels?.[permanentIdLabel],
      ...created,
    },
  },
  // A Work is in its cluster's namespace, but belongs to whoever may see its template.
  rights: { write: 'nobody', scopedRead: 'byAccessNamespace' },
  views: workViews,
};
