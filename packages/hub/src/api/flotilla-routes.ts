import {
  applyOptionsSchema,
  deleteRequestSchema,
  Fault,
  importRequestSchema,
  joinCheckSchema,
  joinRequestSchema,
  limits,
  parseAs,
  refOfKey,
  retryRequestSchema,
  scaleRequestSchema,
  statusRequestSchema,
  unjoinRequestSchema,
  type HubIdentity,
  type RetryResult,
} from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { applyObjects } from '../applications/apply.ts';
import { deleteObjects } from '../applications/delete.ts';
import { retryWorks } from '../applications/retry.ts';
import { KindRegistry } from '../kinds/registry.ts';
import { importNamespace } from '../members/import.ts';
import { checkJoin, join, requireMember, scale } from '../members/join.ts';
import { unjoin } from '../members/unjoin.ts';
import { fleetStatus, templatesNamedBy } from '../status/fleet-status.ts';
import { checkExpressions } from '../writes/expressions.ts';
import { transact } from '../writes/transaction.ts';
import { bodyOf, objectLinesOf, queryOf, sendJson, writerOf } from './request.ts';

type Request = FastifyRequest<{ Params: { cluster: string } }>;

const flags = new Map([
  ['true', true],
  ['false', false],
]);

/** What is not plain CRUD. */
export function flotillaRoutes(server: FastifyInstance, store: HubStore): void {
  const post = (path: string, answer: (request: Request) => Promise<object>, bodyLimit: number = limits.objectBytes) =>
    server.post(`/flotilla/v1/${path}`, { bodyLimit }, async (request: Request, reply) =>
      sendJson(reply, await answer(request)),
    );
  const current = async () => {
    await store.catalog.refresh();
    return store.catalog.current;
  };

  server.get('/flotilla/v1/kinds', async (_request, reply) =>
    sendJson(reply, { kinds: new KindRegistry(await current()).all() }),
  );

  post(
    'apply',
    async (request) => {
      const fields = [...queryOf(request)]
        .filter(([name]) => name !== 'dryRun' && name !== 'fieldManager')
        .map(([name, value]) => [
          name,
          ['prune', 'allowEmpty', 'adopt'].includes(name) ? (flags.get(value) ?? value) : value,
        ]);
      const options = parseAs(applyOptionsSchema, Object.fromEntries(fields), 'The apply');
      const values = objectLinesOf(request);
      await checkExpressions(values);
      return transact(store, writerOf(request), (transaction) => applyObjects(transaction, values, options));
    },
    limits.applyBytes,
  );

  post(
    'delete',
    (request) => {
      const deletion = parseAs(deleteRequestSchema, bodyOf(request), 'The deletion');
      return transact(store, writerOf(request), (transaction) => deleteObjects(transaction, deletion));
    },
    limits.applyBytes,
  );

  post(
    'status',
    async (request) => fleetStatus(await current(), parseAs(statusRequestSchema, bodyOf(request), 'The request')),
    limits.applyBytes,
  );

  post('retry', (request) => {
    const { cluster, ...selection } = parseAs(retryRequestSchema, bodyOf(request), 'The retry');
    return transact(store, writerOf(request), ({ draft }): RetryResult => {
      if (cluster !== undefined) requireMember(draft, cluster);
      const works = retryWorks(draft, templatesNamedBy(draft, selection), ['Failed', 'Retrying', 'Waiting'], cluster);
      return { works: works.map((work) => ({ ...refOfKey(work.template), cluster: work.cluster })) };
    });
  });

  post('clusters/:cluster/import', (request) =>
    importNamespace(
      store,
      writerOf(request),
      request.params.cluster,
      parseAs(importRequestSchema, bodyOf(request), 'The import'),
    ),
  );

  post('join-check', async (request): Promise<HubIdentity> => {
    checkJoin(await current(), parseAs(joinCheckSchema, bodyOf(request), 'The join'));
    return { name: store.hubName, keyId: store.keyId };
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

  post('clusters/:cluster/unjoin', (request) => {
    const writer = writerOf(request);
    if (writer.dryRun) throw new Fault('BadRequest', 'An unjoin has no dry run.');
    return unjoin(store, writer, request.params.cluster, parseAs(unjoinRequestSchema, bodyOf(request), 'The unjoin'));
  });
}
