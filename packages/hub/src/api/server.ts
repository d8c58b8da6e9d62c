import { Fault, httpStatusOf, limits, messageOf, toStatus } from '@flotilla/core';
import { redisFault, type HubStore } from '@flotilla/store';
import Fastify, { type FastifyError, type FastifyReply, type FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import { connectionTimeouts, limitClients, longestRequestMs } from '../../../apiserver/src/limits/connections.ts';
import type { CertificateKeeper } from '../running/data-folder/certificate-keeper.ts';
import { pageRoutes } from '../monitoring/dashboard/page.ts';
import { dashboardRoutes } from './dashboard-routes.ts';
import type { Metrics } from '../monitoring/metrics/metrics.ts';
import { History } from '../../../apiserver/src/watch-cache.ts';
import { agentRoutes } from './agent-routes.ts';
import { flotillaRoutes } from './flotilla-routes.ts';
import { guardRoutes } from './guard.ts';
import { kubernetesRoutes } from '../../../apiserver/src/rest/write-routes.ts';
import { operationRoutes } from './operation-routes.ts';
import { readRoutes } from '../../../apiserver/src/rest/read-routes.ts';
import { sendJson } from '../../../apiserver/src/http/request.ts';
import { reviewRoutes } from '../../../apiserver/src/rest/review-routes.ts';
import { noSuchPath } from '../../../apiserver/src/rest/route.ts';
import { schemaRoutes } from '../../../apiserver/src/openapi/routes.ts';

export interface ApiOptions {
  store: HubStore;
  certificate: CertificateReloader;
  metrics: Metrics;
  adminToken: string;
  host: string;
  port: number;
  publicUrl?: URL;
  dashboardFolder: string;
  log: Logger;
}

/** How long a client may go on sending a request that has been refused. */
const refusedBodyMs = 10_000;

/** Serves the hub's API, and resolves once it listens. */
export async function serveApi({
  store,
  metrics,
  certificate,
  adminToken,
  host,
  port,
  publicUrl,
  dashboardFolder,
  log,
}: ApiOptions): Promise<{ port: number; stop(): Promise<void> }> {
  const toFault = (error: FastifyError, request: FastifyRequest): Fault => {
    const known = error instanceof Fault ? error : redisFault(error);
    if (known) return known;
    if (error.statusCode === 413) {
      const limit = `${request.routeOptions.bodyLimit / 2 ** 20} MiB`;
      return new Fault(
        'RequestEntityTooLarge',
        `The request is larger than the limit of ${limit}. Nothing was stored.`,
      );
    }
    if (error.statusCode !== undefined && error.statusCode < 500) return new Fault('BadRequest', error.message);
    log.error({ stack: error.stack, method: request.method, route: request.routeOptions.url }, 'A request failed');
    return new Fault('InternalError', "The hub could not answer this request. The cause is in the hub's log.");
  };
  const sendError = (error: FastifyError, request: FastifyRequest, reply: FastifyReply) => {
    const fault = toFault(error, request);
    // Fastify would hang up, and a client that is still sending would see a broken pipe instead of this answer.
    if (error.statusCode === 413) reply.removeHeader('connection');
    const { raw } = request;
    if (!raw.complete) setTimeout(() => raw.complete || raw.socket.destroy(), refusedBodyMs).unref();
    void sendJson(reply, toStatus(fault), httpStatusOf[fault.code]);
  };

  const server = Fastify({
    https: { cert: certificate.current.cert, key: certificate.current.key, ...connectionTimeouts },
    requestTimeout: longestRequestMs,
    bodyLimit: limits.objectBytes,
    forceCloseConnections: true,
    frameworkErrors: sendError,
  });
  certificate.onChange(({ cert, key }) => server.server.setSecureContext({ cert, key }));
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  server.setErrorHandler(sendError);
  server.setNotFoundHandler(() => Promise.reject(noSuchPath()));

  const outbox = limitClients(server, () => store.catalog.current.all('members').length);
  guardRoutes(server, { store, adminToken, log });

  server.get('/healthz', () => 'ok');
  server.get('/readyz', () => store.catalog.refresh().then(() => 'ok'));
  const history = new History(store.catalog);
  server.addHook('onClose', async () => history.close());
  readRoutes(server, store, history, outbox);
  reviewRoutes(server, store.catalog);
  kubernetesRoutes(server, store);
  schemaRoutes(server, store);
  flotillaRoutes(server, store);
  agentRoutes(server, {
    store,
    publicUrl,
    log,
    trust: () => ({
      certificateAuthority: certificate.current.authority,
      tlsServerName: certificate.current.serverName,
    }),
  });
  operationRoutes(server, store, metrics);
  dashboardRoutes(server, store);
  pageRoutes(server, dashboardFolder);

  try {
    await server.listen({ host, port });
  } catch (error) {
    await server.close();
    throw new Fault(
      'BadRequest',
      `Cannot listen on ${host}:${port}: ${messageOf(error)}. Choose another address with --listen.`,
    );
  }
  const address = server.server.address();
  return { port: typeof address === 'object' && address ? address.port : port, stop: () => server.close() };
}
