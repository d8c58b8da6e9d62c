import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { httpStatusOf, limits, messageOf, stringifyJson, type FaultCode, type JsonObject } from '@flotilla/core';

/** Answers a GET, given the steps of its path. Undefined is "not found". */
export type Answer = (steps: string[]) => JsonObject | undefined | Promise<JsonObject | undefined>;

interface Reply {
  code: number;
  document: JsonObject;
}

const aggregatedDiscovery = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';

/**
 * Serves reads on a loopback port for as long as `use` runs. The URL's path is a secret that works for this use alone:
 * Kubernetes clients send no token over plain HTTP.
 */
export async function withEndpoint<T>(answer: Answer, use: (url: URL) => Promise<T>): Promise<T> {
  const secret = Buffer.from(randomBytes(24).toString('hex'));

  async function reply({ method, url = '' }: IncomingMessage): Promise<Reply> {
    const [, first = '', ...steps] = url.replace(/\?.*/, '').split('/');
    const given = Buffer.from(first);
    if (given.length !== secret.length || !timingSafeEqual(given, secret)) return failure('Unauthorized');
    if (method !== 'GET') return failure('MethodNotAllowed');
    try {
      const document = await answer(steps.map(decodeURIComponent));
      return document ? { code: 200, document } : failure('NotFound');
    } catch (error) {
      // Helm neither tries this again nor takes it for "not found".
      return failure('Forbidden', messageOf(error));
    }
  }

  // A path may hold the whole text of a `tpl`.
  const server = createServer({ maxHeaderSize: 4 * limits.objectBytes }, (request, response) => {
    void reply(request).then(({ code, document }) => {
      const type = document.kind === 'APIGroupDiscoveryList' ? aggregatedDiscovery : 'application/json';
      response.writeHead(code, { 'content-type': type }).end(stringifyJson(document));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const address = server.address();
    const port = typeof address === 'object' ? address?.port : undefined;
    return await use(new URL(`http://127.0.0.1:${port}/${secret.toString()}`));
  } finally {
    server.close().closeAllConnections();
  }
}

function failure(reason: FaultCode, message: string = reason): Reply {
  const code = httpStatusOf[reason];
  return { code, document: { apiVersion: 'v1', kind: 'Status', status: 'Failure', reason, code, message } };
}
