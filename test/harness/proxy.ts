import { once } from 'node:events';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { generate } from 'selfsigned';
import { request } from 'undici';
import { afterAll } from 'vitest';
import { scratchFolder } from './scratch.ts';

/**
 * Stands in front of a real API server to simulate what it cannot be made to do on cue: delay one request, throttle,
 * fail, or drop a connection. A hub joins it like a member. Await it at the top of a file.
 */
export async function proxyForFile(member) {
  const pems = await generate([{ name: 'commonName', value: 'proxy' }], { keyType: 'ec', algorithm: 'sha256' });
  const rules = new Set();
  const requests = [];

  const serve = async (incoming, outgoing) => {
    const { method, url } = incoming;
    const { host: _host, connection: _connection, 'content-length': _length, ...headers } = incoming.headers;
    const body = await buffer(incoming).catch(() => undefined);
    requests.push({ method, url, contentType: headers['content-type'], body });
    const gone = new AbortController();
    if (method === 'GET') outgoing.on('close', () => gone.abort());
    const exchange = {
      url,
      body,
      /** Passes the request on, even if its sender has gone, and gives the member's status. */
      async forward({ answer = true, rewrite } = {}) {
        const options = {
          method,
          headers,
          body: rewrite ? rewrite(String(body)) : body,
          dispatcher: member.dispatcher,
          signal: gone.signal,
          bodyTimeout: 0,
        };
        const reply = await request(member.server + url, options);
        if (!answer || outgoing.destroyed) await reply.body.dump();
        else {
          outgoing.writeHead(reply.statusCode, { 'content-type': reply.headers['content-type'] ?? '' }).flushHeaders();
          await pipeline(Readable.from(reply.body), outgoing).catch(() => {});
        }
        return reply.statusCode;
      },
      refuse(code, message, extraHeaders = {}) {
        outgoing.writeHead(code, { 'content-type': 'application/json', ...extraHeaders });
        outgoing.end(JSON.stringify({ kind: 'Status', code, message }));
      },
      /** Answers in the member's place with something that is not a Kubernetes reply, as a gateway might. */
      reply(code, text, extraHeaders = {}) {
        outgoing.writeHead(code, { 'content-type': 'text/html', ...extraHeaders }).end(text);
      },
      /** Answers with the member's own JSON, as `change` leaves it. */
      async alter(change) {
        const document = await member.must(method, url, undefined, { accept: headers.accept });
        change(document);
        outgoing.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(document));
      },
      drop: () => incoming.socket.destroy(),
    };
    const matches = (path) => (typeof path === 'string' ? url.includes(path) : path.test(url));
    const rule = [...rules].find((candidate) => candidate.method === method && matches(candidate.path));
    await Promise.resolve(rule ? rule.handle(exchange) : exchange.forward()).catch(exchange.drop);
  };
  const server = createServer(
    { cert: pems.cert, key: pems.private },
    (incoming, outgoing) => void serve(incoming, outgoing),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterAll(() => {
    server.closeAllConnections();
    server.close();
  });

  const cluster = { server: `https://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true };
  const config = {
    'current-context': 'proxy',
    clusters: [{ name: 'proxy', cluster }],
    users: [{ name: 'proxy', user: { token: member.token } }],
    contexts: [{ name: 'proxy', context: { cluster: 'proxy', user: 'proxy' } }],
  };
  const proxy = {
    name: member.name,
    kubeconfig: join(scratchFolder({ kubeconfig: JSON.stringify(config) }), 'kubeconfig'),
    /** Every request that the proxy has received, oldest first. */
    requests,
    /** Passes each request whose URL contains or matches `path` to `handle`. Returns a function that ends this. */
    intercept(method, path, handle) {
      const rule = { method, path, handle };
      rules.add(rule);
      return () => rules.delete(rule);
    },
    /** Resolves with the next such request, which goes no further until it is forwarded. */
    hold: (method, path) =>
      new Promise((resolve) => {
        const end = proxy.intercept(method, path, (exchange) => {
          end();
          resolve(exchange);
        });
      }),
    dropConnections: () => server.closeAllConnections(),
  };
  return proxy;
}
