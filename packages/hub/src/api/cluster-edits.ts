import { replace } from '@flotilla/apiserver';
import { hubKinds, type ClusterEdit, type ClusterEditRequest } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import { confirmClusterEdit } from '../brake/cluster-edits.ts';
import { withDataBearing } from '../brake/data-bearing.ts';
import { transact, type Writer } from '../writes/transaction.ts';
import { objectWriter } from './object-writer.ts';

const { group, plural } = hubKinds.cluster;
const route = { group, version: 'v1alpha1', plural, namespace: undefined, name: undefined };

/** Replaces several Clusters as one change, as a PUT of each would, and confirms the removals that follow. */
export async function editClusters(store: HubStore, writer: Writer, request: ClusterEditRequest): Promise<ClusterEdit> {
  const edit = await transact(store, writer, (transaction) => {
    const { draft, now } = transaction;
    const clusters = request.clusters.map((cluster) => replace(objectWriter(transaction), route, cluster).object);
    return { clusters, ...confirmClusterEdit(draft, now, request) };
  });
  return withDataBearing(store, edit);
}
