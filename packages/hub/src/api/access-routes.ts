import { bodyOf, sendJson } from '@flotilla/apiserver';
import {
  auditRequestSchema,
  confirmationSchema,
  parseAs,
  revokeRequestSchema,
  tokenRequestSchema,
} from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import type { FastifyInstance } from 'fastify';
import { readAudit } from '../access/audit.ts';
import { createToken, listTokens, newToken, revokeToken } from '../access/tokens.ts';
import { confirmCredentials } from '../backups/unconfirmed.ts';
import { transact } from '../writes/transaction.ts';
import { writerOf } from './guard.ts';

/** Tokens, and the audit log. */
export function accessRoutes(server: FastifyInstance, store: HubStore): void {
  const { catalog } = store;

  server.get('/flotilla/v1/tokens', async (_request, reply) => {
    await catalog.refresh();
    return sendJson(reply, { tokens: listTokens(catalog.current, Date.now()) });
  });

  server.post('/flotilla/v1/token/create', async (request, reply) => {
    const [wanted, token] = [parseAs(tokenRequestSchema, bodyOf(request), 'The token'), newToken()];
    return sendJson(reply, await transact(store, writerOf(request), (change) => createToken(change, wanted, token)));
  });

  server.post('/flotilla/v1/token/revoke', async (request, reply) => {
    const { name } = parseAs(revokeRequestSchema, bodyOf(request), 'The revocation');
    return sendJson(reply, await transact(store, writerOf(request), (change) => revokeToken(change, name)));
  });

  server.post('/flotilla/v1/token/confirm', async (request, reply) => {
    const shown = parseAs(confirmationSchema, bodyOf(request), 'The confirmation');
    return sendJson(reply, await transact(store, writerOf(request), (change) => confirmCredentials(change, shown)));
  });

  server.post('/flotilla/v1/audit', async (request, reply) => {
    const filters = parseAs(auditRequestSchema, bodyOf(request), 'The request');
    await catalog.refresh();
    return sendJson(reply, { entries: readAudit(catalog.current, filters, Date.now()) });
  });
}
