import { clusterProblems, clusterSpecSchema, hubKinds } from '@flotilla/core';
import type { KindDescriptor } from '../descriptor.ts';
import { clusterColumns } from './columns.ts';
import { clusterAfter } from './merge.ts';
import { clusterStatus } from './status.ts';

export const cluster: KindDescriptor = {
  names: hubKinds.cluster,
  description:
    'A member of the fleet. `flotilla join` creates it, and policies select it by its name, labels and spec.',
  columns: clusterColumns,
  // Whoever places objects has to know the clusters.
  rights: { write: 'admin', scopedRead: 'all' },
  spec: clusterSpecSchema.nullish(),
  validate: clusterProblems,
  merge: clusterAfter,
  refusals: {
    create: (name) => `Cluster/${name} is not a member. Register it with flotilla join.`,
    delete: (name) => `To remove Cluster/${name}, run flotilla unjoin ${name}.`,
  },
  status: clusterStatus,
  fields: {
    provider: 'Who runs the cluster.',
    region: 'The region that it is in.',
    zones: 'The zones that it is in.',
    taints: 'They keep off the objects whose policy does not tolerate them.',
    'taints.key': 'The name of the taint.',
    'taints.value': 'A value that a toleration can compare.',
    'taints.effect': 'Both keep new objects off. NoExecute also moves the workloads whose policy asks for failover.',
    timeAdded: "When a NoExecute taint was set. The hub fills it in, and a toleration's time runs from it.",
  },
};
