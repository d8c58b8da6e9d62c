import { createHash, timingSafeEqual } from 'node:crypto';
import { Fault, httpStatusOf, limits, messageOf, toStatus } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import Fastify, { type FastifyError, type FastifyReply, type FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import type { ServingCertificate } from '../data-folder/certificates.ts';
import { History } from '../views/history.ts';
import { flotillaRoutes } from './flotilla-routes.ts';
import { kubernetesRoutes } from './kubernetes-routes.ts';
import { sendJson } from './request.ts';
import { noSuchPath } from './route.ts';

export interface ApiOptions {
  store: HubStore;
  certificate: ServingCertificate;
  adminToken: string;
  host: string;
  port: number;
  log: Logger;
}

const openPaths = new Set(['/healthz', '/readyz']);

const digest = (text: string) => createHash('sha256').update(text).digest();

/** Serves the hub's API, and resolves once it listens. */
export async function serveApi({
  store,
  certificate,
  adminToken,
  host,
  port,
  log,
}: ApiOptions): Promise<{ port: number; stop(): Promise<void> }> {
  const toFault = (error: FastifyError, request: FastifyRequest): Fault => {
    if (error instanceof Fault) return error;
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
    void sendJson(reply, toStatus(fault), httpStatusOf[fault.code]);
  };

  const server = Fastify({
    https: { cert: certificate.cert, key: certificate.key },
    bodyLimit: limits.objectBytes,
    forceCloseConnections: true,
    frameworkErrors: sendError,
  });
  server.removeAllContentTypeParsers();
  server.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  server.setErrorHandler(sendError);
  server.setNotFoundHandler(() => Promise.reject(noSuchPath()));

  const expected = digest(adminToken);
  server.addHook('onRequest', async (request) => {
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
    if (openPaths.has(request.routeOptions.url ?? '') || timingSafeEqual(digest(token), expected)) return;
    throw new Fault(
      'Unauthorized',
      "The hub does not know this token. Use the admin.kubeconfig in the hub's data folder.",
    );
  });

  server.get('/healthz', () => 'ok');
  server.get('/readyz', () => store.catalog.refresh().then(() => 'ok'));
  const history = new History(store.catalog);
  server.addHook('onClose', async () => history.close());
  kubernetesRoutes(server, store, history);
  flotillaRoutes(server, store);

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
