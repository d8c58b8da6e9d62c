import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { lazy, messageOf } from '@flotilla/core';
import { selfSign } from '../clusters/credentials.ts';
import { freePort, loopback } from '../processes/free-port.ts';

/** What every server here takes, where it asks for a login. */
export const login = { username: 'deployer', password: 'pass:w@rd/of tests' };

/** All servers of one process share a certificate. */
export const serverCertificate = lazy(() => selfSign('sources'));

export interface WebServer {
  /** Such as `https://127.0.0.1:20000`. */
  url: string;
  /** The PEM of the authority that a client must trust. */
  caBundle: string;
  /** Every request so far. A `status` is there once the answer has ended. */
  requests: { method?: string; path: string; authorization?: string; status?: number }[];
  stop(): Promise<void>;
}

export interface WebOptions {
  /** Default: true. */
  tls?: boolean;
}

export async function startWebServer(
  handle: (request: IncomingMessage, response: ServerResponse) => unknown,
  { tls = true }: WebOptions = {},
): Promise<WebServer> {
  const [{ cert, private: key }, port] = await Promise.all([serverCertificate(), freePort()]);
  const requests: WebServer['requests'] = [];
  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url: path = '', headers } = request;
    const seen: WebServer['requests'][number] = { method, path, authorization: headers.authorization };
    requests.push(seen);
    response.on('finish', () => (seen.status = response.statusCode));
    try {
      await handle(request, response);
    } catch (error) {
      response.destroy(new Error(messageOf(error)));
    }
  }
  const server = tls ? https.createServer({ cert, key }) : http.createServer();
  server.on('request', (request, response) => void answer(request, response));
  await once(server.listen(port, loopback), 'listening');
  return {
    url: `${tls ? 'https' : 'http'}://${loopback}:${port}`,
    caBundle: cert,
    requests,
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

export const loginHeader = `Basic ${btoa(`${login.username}:${login.password}`)}`;

/** Whether the request may go on. A path that starts with `/private/` needs the login, and gets a 401 without it. */
export function admits(request: IncomingMessage, response: ServerResponse): boolean {
  if (!request.url?.startsWith('/private/') || request.headers.authorization === loginHeader) return true;
  response.writeHead(401, { 'www-authenticate': 'Basic realm="private"' }).end();
  return false;
}
