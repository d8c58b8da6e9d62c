import { replace } from '@flotilla/apiserver';
import {
  clusterEditRequestSchema,
  hubKinds,
  importRequestSchema,
  joinCheckSchema,
  joinRequestSchema,
} from '@flotilla/core';
import { scaleRequestSchema, unjoinRequestSchema } from '@flotilla/core';
import type { ClusterEditRequest, HubIdentity } from '@flotilla/core';
import { importNamespace } from '../applications/import.ts';
import { confirmClusterEdit } from '../brake/cluster-edits.ts';
import { withDataBearing } from '../brake/data-bearing.ts';
import { checkJoin, join, scale } from '../clusters/join.ts';
import { rotateCredential } from '../clusters/rotation/credential.ts';
import { planUnjoin } from '../clusters/unjoin-plan.ts';
import { unjoin } from '../clusters/unjoin.ts';
import type { Transaction } from '../writes/transaction.ts';
import { objectWriter } from './object-writer.ts';
import type { Call, Routes } from './routes.ts';

const { group, plural } = hubKinds.cluster;
const collection = { group, version: 'v1alpha1', plural };

const clusterOf = (call: Call) => call.request.params.cluster;

/** Replaces several Clusters as one change, as a PUT of each would, and confirms the removals that follow. */
function editClusters(transaction: Transaction, request: ClusterEditRequest) {
  const clusters = request.clusters.map((cluster) => replace(objectWriter(transaction), collection, cluster).object);
  return { clusters, ...confirmClusterEdit(transaction.draft, transaction.now, request) };
}

/** Joining, changing and unjoining clusters. Pull mode is in `pull-routes.ts`. */
export function clusterRoutes(routes: Routes): void {
  const { store } = routes;
  const identity: HubIdentity = { name: store.hubName, keyId: store.keyId };
  routes.get('identity', () => identity);

  routes.post('join-check', async (call) => {
    checkJoin(await call.state(), call.body(joinCheckSchema, 'The join'));
    return identity;
  });
  routes.post('join', async (call) => {
    const joining = call.body(joinRequestSchema, 'The join');
    await call.write(join, joining);
    return { name: joining.name };
  });
  routes.post('edit-clusters', async (call) =>
    withDataBearing(store, await call.write(editClusters, call.body(clusterEditRequestSchema, 'The edit'))),
  );

  routes.post('clusters/:cluster/import', (call) =>
    importNamespace(store, call.writer, clusterOf(call), call.body(importRequestSchema, 'The import')),
  );
  routes.post('clusters/:cluster/rotate', (call) =>
    rotateCredential(store, call.writerWithoutDryRun('A rotation'), clusterOf(call)),
  );
  routes.post('clusters/:cluster/scale', (call) =>
    call.write(
      (transaction, wanted) => scale(transaction, clusterOf(call), wanted),
      call.body(scaleRequestSchema, 'The scale'),
    ),
  );
  routes.post('clusters/:cluster/plan-unjoin', async (call) =>
    withDataBearing(
      store,
      planUnjoin(await call.state(), clusterOf(call), call.body(unjoinRequestSchema, 'The unjoin')),
    ),
  );
  routes.post('clusters/:cluster/unjoin', (call) =>
    unjoin(store, call.writerWithoutDryRun('An unjoin'), clusterOf(call), call.body(unjoinRequestSchema, 'The unjoin')),
  );
}
