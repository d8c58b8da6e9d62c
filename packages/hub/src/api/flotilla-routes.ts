import { bodyOf, sendJson } from '@flotilla/apiserver';
import {
  brakeSettingsChangeSchema,
  clusterEditRequestSchema,
  confirmationSchema,
  confirmRequestSchema,
  explainRequestSchema,
  Fault,
  importRequestSchema,
  joinCheckSchema,
  joinRequestSchema,
  limits,
  liveRequestSchema,
  parseAs,
  rebalanceRequestSchema,
  resumeRequestSchema,
  retryRequestSchema,
  rolloutRequestSchema,
  scaleRequestSchema,
  statusRequestSchema,
  suspensionRequestSchema,
  unjoinRequestSchema,
} from '@flotilla/core';
import type { HubIdentity } from '@flotilla/core';
import { brakeSettings } from '@flotilla/scheduler';
import { Draft, type HubStore } from '@flotilla/store';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { requireRole } from '../access/caller.ts';
import { redactReport } from '../access/reading.ts';
import { statusFor } from '../access/selecting.ts';
import { importNamespace } from '../applications/import.ts';
import { confirmHolds, listHolds, setBrake } from '../brake/holds.ts';
import { holdsWithDataBearing, withDataBearing } from '../brake/data-bearing.ts';
import { checkJoin, join, scale } from '../clusters/join.ts';
import { rotateCredential } from '../clusters/rotation/credential.ts';
import { planUnjoin } from '../clusters/unjoin-plan.ts';
import { unjoin } from '../clusters/unjoin.ts';
import { explain } from '../inspecting/explain.ts';
import { listLive } from '../inspecting/live.ts';
import { KindRegistry } from '../kinds/registry.ts';
import { rotateKey } from '../operations/key-rotation.ts';
import { rebalance } from '../operations/rebalance.ts';
import { retry } from '../applications/retry.ts';
import { rollout } from '../operations/rollouts.ts';
import { resume } from '../operations/suspensions/resume.ts';
import { suspend } from '../operations/suspensions/suspend.ts';
import { encodeStatus } from '../status/encode.ts';
import { awaitScheduler } from '../status/fleet-status.ts';
import { SettledStatuses } from '../status/settled-statuses.ts';
import { transact, type Writer } from '../writes/transaction.ts';
import { accessRoutes } from './access-routes.ts';
import { changeRoutes } from './change-routes.ts';
import { editClusters } from './cluster-edits.ts';
import { callerOf, nameAction, writerOf } from './guard.ts';

type Request = FastifyRequest<{ Params: { cluster: string } }>;

/** For an operation that has effects outside the store, and so has no dry run. */
function writerWithoutDryRun(request: Request, operation: string): Writer {
  const writer = writerOf(request);
  if (writer.dryRun) throw new Fault('BadRequest', `${operation} has no dry run.`);
  return writer;
}

/** The fleet operations under `/flotilla/v1`. */
export function flotillaRoutes(server: FastifyInstance, store: HubStore): void {
  const post = (path: string, answer: (request: Request) => Promise<object>, bodyLimit: number = limits.objectBytes) =>
    server.post(`/flotilla/v1/${path}`, { bodyLimit }, async (request: Request, reply) =>
      sendJson(reply, redactReport(callerOf(request), await answer(request))),
    );
  const current = async () => {
    await store.catalog.refresh();
    return store.catalog.current;
  };

  server.get('/flotilla/v1/kinds', async (_request, reply) =>
    sendJson(reply, { kinds: new KindRegistry(await current()).all() }),
  );

  changeRoutes(post, store);
  accessRoutes(server, store);

  const settled = new SettledStatuses(store.catalog);
  server.post('/flotilla/v1/status', { bodyLimit: limits.applyBytes }, async (request, reply) => {
    const caller = callerOf(request);
    const selection = parseAs(statusRequestSchema, bodyOf(request), 'The request');
    const asOf = await awaitScheduler(store.catalog, selection);
    const status = statusFor(store.catalog.current, caller, selection, { settled, asOf });
    const report = redactReport(caller, status);
    return report === status ? reply.type('application/json').send(encodeStatus(status)) : sendJson(reply, report);
  });

  post('explain', async (request) => {
    const question = parseAs(explainRequestSchema, bodyOf(request), 'The request');
    await awaitScheduler(store.catalog, { objects: [question.object] });
    return explain(store.catalog.current, callerOf(request), question);
  });

  // The reply is not redacted like a report, since it holds only the caller's own objects.
  server.post('/flotilla/v1/live', async (request, reply) =>
    sendJson(
      reply,
      await listLive(store, callerOf(request), parseAs(liveRequestSchema, bodyOf(request), 'The request')),
    ),
  );

  post('retry', (request) => {
    const order = parseAs(retryRequestSchema.extend(confirmationSchema.shape), bodyOf(request), 'The retry');
    return transact(store, writerOf(request), (transaction) => retry(transaction, order));
  });

  post('rebalance', (request) =>
    rebalance(store, writerOf(request), parseAs(rebalanceRequestSchema, bodyOf(request), 'The rebalance')),
  );

  post('rollout', async (request) => {
    const order = parseAs(rolloutRequestSchema, bodyOf(request), 'The request');
    nameAction(request, `rollout ${order.action}`);
    if (order.action === 'status') return rollout(new Draft(await current()), order, Date.now(), callerOf(request));
    return transact(store, writerOf(request), ({ draft, now, caller }) => rollout(draft, order, now, caller));
  });

  server.get('/flotilla/v1/holds', async (request, reply) =>
    sendJson(reply, await holdsWithDataBearing(store, listHolds(await current(), callerOf(request)))),
  );

  post('holds/confirm', async (request) => {
    const confirmation = parseAs(confirmRequestSchema, bodyOf(request), 'The confirmation');
    const writer = writerOf(request);
    const confirmed = await transact(store, writer, ({ draft, caller }) => confirmHolds(draft, confirmation, caller));
    return writer.dryRun ? holdsWithDataBearing(store, confirmed) : confirmed;
  });

  post('edit-clusters', (request) =>
    editClusters(store, writerOf(request), parseAs(clusterEditRequestSchema, bodyOf(request), 'The edit')),
  );

  post('holds/settings', async (request) => {
    const change = parseAs(brakeSettingsChangeSchema, bodyOf(request), 'The settings');
    if (Object.keys(change).length === 0) return brakeSettings(await current());
    requireRole(callerOf(request), 'admin', "change the brake's settings");
    return transact(store, writerOf(request), ({ draft }) => setBrake(draft, change));
  });

  post('suspend', (request) => {
    const scope = parseAs(suspensionRequestSchema, bodyOf(request), 'The suspension');
    return transact(store, writerOf(request), (transaction) => suspend(transaction, scope));
  });

  post('resume', (request) => {
    const scope = parseAs(resumeRequestSchema, bodyOf(request), 'The resumption');
    return transact(store, writerOf(request), (transaction) => resume(transaction, scope));
  });

  post('clusters/:cluster/import', (request) =>
    importNamespace(
      store,
      writerOf(request),
      request.params.cluster,
      parseAs(importRequestSchema, bodyOf(request), 'The import'),
    ),
  );

  const identity: HubIdentity = { name: store.hubName, keyId: store.keyId };
  server.get('/flotilla/v1/identity', (_request, reply) => sendJson(reply, identity));

  post('rotate-key', (request) => rotateKey(store, writerWithoutDryRun(request, 'A rotation')));

  post('clusters/:cluster/rotate', (request) =>
    rotateCredential(store, writerWithoutDryRun(request, 'A rotation'), request.params.cluster),
  );

  post('join-check', async (request): Promise<HubIdentity> => {
    checkJoin(await current(), parseAs(joinCheckSchema, bodyOf(request), 'The join'));
    return identity;
  });

  post('join', async (request) => {
    const joining = parseAs(joinRequestSchema, bodyOf(request), 'The join');
    await transact(store, writerOf(request), (transaction) => join(transaction, joining));
    return { name: joining.name };
  });

  post('clusters/:cluster/scale', (request) => {
    const wanted = parseAs(scaleRequestSchema, bodyOf(request), 'The scale');
    return transact(store, writerOf(request), (transaction) => scale(transaction, request.params.cluster, wanted));
  });

  post('clusters/:cluster/plan-unjoin', async (request) => {
    const order = parseAs(unjoinRequestSchema, bodyOf(request), 'The unjoin');
    return withDataBearing(store, planUnjoin(await current(), request.params.cluster, order));
  });

  post('clusters/:cluster/unjoin', (request) => {
    const writer = writerWithoutDryRun(request, 'An unjoin');
    return unjoin(store, writer, request.params.cluster, parseAs(unjoinRequestSchema, bodyOf(request), 'The unjoin'));
  });
}
