import { Readable } from 'node:stream';
import { bodyOf, bytesOf, isSet, queryOf, sendJson } from '@flotilla/apiserver';
import { exportRequestSchema, limits, parseAs } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import type { FastifyInstance } from 'fastify';
import { backupLines, openBackup } from '../backups/file.ts';
import { restore } from '../backups/restore.ts';
import { exportObjects } from '../inspecting/export.ts';
import type { Metrics } from '../monitoring/metrics/metrics.ts';
import { auditRead, transact } from '../writes/transaction.ts';
import { writerOf } from './guard.ts';

/** Metrics, and taking the hub's data out and putting it back. */
export function operationRoutes(server: FastifyInstance, store: HubStore, metrics: Metrics): void {
  const { catalog } = store;

  server.get('/metrics', async (_request, reply) => reply.type(metrics.contentType).send(await metrics.scrape()));

  server.post('/flotilla/v1/export', async (request, reply) => {
    const wanted = parseAs(exportRequestSchema, bodyOf(request), 'The export');
    if (wanted.includeSecrets) await auditRead(store, writerOf(request));
    await catalog.refresh();
    return sendJson(reply, exportObjects(catalog.current, wanted));
  });

  server.post('/flotilla/v1/backup', async (request, reply) => {
    await auditRead(store, writerOf(request));
    await catalog.refresh();
    return reply.type('text/plain').send(Readable.from(backupLines(store, catalog.current, Date.now())));
  });

  server.post('/flotilla/v1/restore', { bodyLimit: limits.backupBytes }, async (request, reply) => {
    const options = { replace: isSet(queryOf(request), 'replace') };
    const backup = await openBackup(store, bytesOf(request));
    const result = await transact(store, writerOf(request), (transaction) => restore(transaction, backup, options));
    return sendJson(reply, result);
  });
}
