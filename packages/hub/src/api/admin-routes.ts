import { Readable } from 'node:stream';
import { bytesOf, isSet, queryOf } from '@flotilla/apiserver';
import { auditRequestSchema, confirmationSchema, exportRequestSchema, limits } from '@flotilla/core';
import { revokeRequestSchema, tokenRequestSchema } from '@flotilla/core';
import { readAudit } from '../access/audit.ts';
import { createToken, listTokens, newToken, revokeToken } from '../access/tokens.ts';
import { backupLines, openBackup, rowsOutsideCatalog } from '../backups/file.ts';
import { restore } from '../backups/restore.ts';
import { confirmCredentials } from '../backups/unconfirmed.ts';
import { exportObjects } from '../inspecting/export.ts';
import { rotateKey } from '../operations/key-rotation.ts';
import { auditRead } from '../writes/transaction.ts';
import type { Call, Routes } from './routes.ts';

/** Tokens, the audit log, the hub's key, and taking the hub's data out and putting it back. */
export function adminRoutes(routes: Routes): void {
  const { store } = routes;

  routes.get('tokens', async (call) => ({ tokens: listTokens(await call.state(), Date.now()) }));
  routes.post('token/create', (call) => {
    const wanted = call.body(tokenRequestSchema, 'The token');
    return call.write((transaction, token) => createToken(transaction, wanted, token), newToken());
  });
  routes.post('token/revoke', (call) => call.write(revokeToken, call.body(revokeRequestSchema, 'The revocation').name));
  routes.post('token/confirm', (call) =>
    call.write(confirmCredentials, call.body(confirmationSchema, 'The confirmation')),
  );

  routes.post('audit', async (call) => {
    await store.catalog.refresh();
    return { entries: await readAudit(store.audit, call.body(auditRequestSchema), Date.now()) };
  });
  routes.post('rotate-key', (call) => rotateKey(store, call.writerWithoutDryRun('A rotation')));

  routes.post('export', async (call) => {
    const wanted = call.body(exportRequestSchema, 'The export');
    if (wanted.includeSecrets) await auditRead(store, call.writer);
    return exportObjects(await call.state(), wanted);
  });

  routes.postUnredacted('backup', async (call, reply) => {
    await auditRead(store, call.writer);
    const state = await call.state();
    const lines = backupLines(store, state, Date.now(), rowsOutsideCatalog(store, state.version));
    return reply.type('text/plain').send(Readable.from(lines));
  });

  const restoreBackup = async (call: Call) => {
    const backup = await openBackup(store, bytesOf(call.request));
    const options = { replace: isSet(queryOf(call.request), 'replace'), hasAuditLog: !(await store.audit.isEmpty()) };
    const result = await call.write((transaction, opened) => restore(transaction, opened, options), backup);
    // The restore is committed, so a failure to write its Events must not be taken for a failure of the restore.
    if (!call.writer.dryRun) await store.eventWriter.replaceAll(backup.events).catch(() => {});
    return result;
  };
  routes.post('restore', restoreBackup, limits.backupBytes);
}
