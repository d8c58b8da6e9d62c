import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { constants, createSecureServer } from 'node:http2';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { generate } from 'selfsigned';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MemberConnection } from '../packages/agent/src/member/connection.ts';

const { cert, private: key } = await generate([{ name: 'commonName', value: 'member' }], {
  keyType: 'ec',
  algorithm: 'sha256',
  extensions: [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'member.test' }] }],
});

const readyz = { method: 'GET', path: '/readyz' };
const pods = { method: 'GET', path: '/api/v1/pods' };
const bookmark = `${JSON.stringify({ type: 'BOOKMARK', object: { metadata: { resourceVersion: '1' } } })}\n`;

/** A simulated member. It answers /readyz, holds watches open, and leaves other paths to `serve`. */
async function connectTo({ serve = () => {}, credentials = {}, create = createSecureServer, ...options } = {}) {
  const [sockets, watches, requests] = [[], [], []];
  const server = create({ cert, key, allowHTTP1: true, ...options }, (request, response) => {
    requests.push(`${request.httpVersion} ${request.method} ${request.url}`);
    if (request.url === readyz.path) response.end('ok');
    else if (request.url === pods.path) {
      watches.push(response);
      response.write(bookmark);
    } else serve(request, response);
  }).on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const connection = new MemberConnection({
    server: `https://127.0.0.1:${server.address().port}`,
    certificateAuthority: cert,
    tlsServerName: 'member.test',
    ...credentials,
  });
  onTestFinished(() => connection.close().then(() => void server.close()));
  /** Resolves at the first event. `ended` gives the number of events, or the error. */
  const watch = (signal, request = pods) =>
    new Promise((resolve) => {
      let events = 0;
      const ended = connection.watch(request, { signal, onEvent: () => ++events && resolve({ ended }) }).then(
        () => events,
        (error) => error,
      );
    });
  return { connection, sockets, watches, requests, watch };
}

/** Answers a write with the object that it names, and the body that it got. */
function echo(request, response) {
  const object = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'a', uid: 'u', resourceVersion: '1' } };
  void text(request).then((received) => response.end(JSON.stringify({ ...object, received })));
}

const write = (method, body = {}) => ({ method, path: '/api/v1/namespaces/a', body });
const versionsOfWrites = (requests) => requests.filter((one) => !one.includes('GET')).map((one) => one.slice(0, 3));

test('reads, watches and lone writes share one connection, and a delete keeps its preconditions', async () => {
  const { connection, sockets, watch } = await connectTo({ serve: echo });
  await Promise.all([watch(), watch(), connection.send(readyz), watch()]);
  for (const method of ['PATCH', 'DELETE']) {
    const { received } = await connection.send(write(method, { preconditions: { uid: 'é' } }));
    expect(received).toBe('{"preconditions":{"uid":"é"}}');
  }
  expect(sockets).toHaveLength(1);
});

test('writes that overlap open the pool, which takes the later writes too', async () => {
  const { connection, requests } = await connectTo({ serve: echo });
  await Promise.all([1, 2, 3].map(() => connection.send(write('PATCH'))));
  await connection.send(write('PATCH'));
  expect(versionsOfWrites(requests).sort()).toEqual(['1.1', '1.1', '1.1', '2.0']);
});

test('a large write does not share the connection of the probes', async () => {
  const { connection, requests } = await connectTo({ serve: echo });
  await connection.send(write('PATCH', { data: 'x'.repeat(70_000) }));
  expect(versionsOfWrites(requests)).toEqual(['1.1']);
});

test('a write whose connection is cut is not sent again, and may have been taken', async () => {
  const { connection, requests } = await connectTo({ serve: ({ stream }) => stream.session.destroy() });
  await expect(connection.send(write('PATCH'))).rejects.toMatchObject({ status: 0, details: { neverSent: false } });
  expect(versionsOfWrites(requests)).toEqual(['2.0']);
});

test('a member without HTTP/2 is asked for it once', async () => {
  const { connection, sockets, requests } = await connectTo({ create: createServer });
  for (let round = 0; round < 3; round++) await connection.send(readyz);
  expect(requests).toEqual(Array(3).fill('1.1 GET /readyz'));
  expect(sockets).toHaveLength(2);
});

test.each([
  ['2.0', 0],
  ['1.1', 70_000],
])('the readiness check after a write that was refused over HTTP/%s takes the same way', async (version, length) => {
  const refusal = JSON.stringify({ kind: 'Status', message: 'User "a" cannot patch path "/api"' });
  const serve = (request, response) => void text(request).then(() => response.writeHead(403).end(refusal));
  const { connection, requests } = await connectTo({ serve });
  const body = { data: 'x'.repeat(length) };
  await expect(connection.send({ method: 'PATCH', path: '/api', body })).rejects.toMatchObject({ status: 403 });
  expect(requests).toEqual(['PATCH /api', 'GET /readyz', 'PATCH /api'].map((request) => `${version} ${request}`));
});

test('an aborted watch is cancelled on the server, and leaves the others and the connection in use', async () => {
  const { connection, sockets, watches, watch } = await connectTo();
  const stop = new AbortController();
  const [aborted, other] = [await watch(stop.signal), await watch()];
  stop.abort();
  await once(watches[0], 'close');
  await connection.send(readyz);
  watches[1].end(bookmark);
  expect([await aborted.ended, await other.ended, sockets.length]).toMatchObject([{ status: 0 }, 2, 1]);
});

test('after a timeout a connection gets no new read, and closes when its watches have ended', async () => {
  const { connection, sockets, watches, watch } = await connectTo();
  const { ended } = await watch();
  await expect(connection.send({ method: 'GET', path: '/api', timeoutMs: 100 })).rejects.toThrow('no answer in 0.1 s');
  await connection.send(readyz);
  expect(sockets).toHaveLength(2);

  watches[0].end(bookmark);
  expect(await ended).toBe(2);
  await expect.poll(() => sockets.map(({ destroyed }) => destroyed)).toEqual([true, false]);
});

test('a watch that falls silent times out', async () => {
  const { watch } = await connectTo();
  const { ended } = await watch(undefined, { ...pods, timeoutMs: 1000 });
  expect(await ended).toMatchObject({ status: 0, message: expect.stringContaining('Body Timeout') });
});

test('at a GOAWAY watches go on, and a read that crossed it is sent again', async () => {
  const { connection, sockets, watches, watch } = await connectTo();
  const { ended } = await watch();
  watches[0].stream.session.goaway();
  await connection.send(readyz);
  await connection.send(readyz);
  expect(sockets).toHaveLength(2);
  watches[0].end(bookmark);
  expect(await ended).toBe(2);
});

test('a read that is always refused is given up', async () => {
  const { connection, requests } = await connectTo({
    serve: ({ stream }) => stream.close(constants.NGHTTP2_REFUSED_STREAM),
  });
  await expect(connection.get('/api')).rejects.toThrow('refused the stream');
  expect(requests).toHaveLength(3);
});

test("watches beyond the server's limit on streams get further connections, and hold up no read", async () => {
  const { connection, watches, watch } = await connectTo({ settings: { maxConcurrentStreams: 2 } });
  await Promise.all(Array.from({ length: 8 }, () => watch()));
  await connection.send(readyz);
  expect(new Set(watches.map(({ stream }) => stream.session)).size).toBe(4);
});

test.each([
  ['its connection is cut', ({ sockets }) => sockets[0].destroy()],
  ['its stream is reset', ({ watches }) => watches[0].stream.destroy(new Error('reset'))],
  ['the session fails', ({ watches }) => watches[0].stream.session.goaway(constants.NGHTTP2_INTERNAL_ERROR)],
  ['the session ends with no error', ({ watches }) => watches[0].stream.session.destroy()],
  ['the agent closes', ({ connection }) => connection.close()],
])('a watch does not pass for complete when %s', async (_, cut) => {
  const member = await connectTo();
  const { ended } = await member.watch();
  await cut(member);
  expect(await ended).toMatchObject({ status: 0 });
});

test('closing ends a read that waits for its handshake', async () => {
  const { connection, sockets } = await connectTo({ SNICallback: () => {} });
  const read = connection.send(readyz).catch((error) => error.message);
  await expect.poll(() => sockets).toHaveLength(1);
  await connection.close();
  expect(await read).toContain('destroyed');
  sockets[0].destroy();
});

test.each([
  [200, '<html>\n'],
  [302, ''],
  [404, '<html>'],
])("a reply of %i that is not Kubernetes's fails a read and a watch", async (foreignStatus, body) => {
  const { connection } = await connectTo({ serve: (_, response) => response.writeHead(foreignStatus).end(body) });
  const request = { method: 'GET', path: '/api/v1/nodes' };
  const foreign = { status: 502, details: { foreignStatus } };
  await expect(connection.send(request)).rejects.toMatchObject(foreign);
  await expect(connection.watch(request, { onEvent: () => {} })).rejects.toMatchObject(foreign);
});

test('a pinned certificate is accepted, and another or a wrong name gets no request', async () => {
  const pinning = (pin) => ({ insecureSkipTlsVerify: true, pinnedCertificates: [pin] });
  const pinned = await connectTo({ credentials: pinning(new X509Certificate(cert).fingerprint256) });
  await pinned.connection.send(readyz);
  expect(pinned.requests).toEqual(['2.0 GET /readyz']);

  for (const [credentials, message] of [
    [pinning('AA'), 'not the one that was pinned'],
    [{ tlsServerName: 'other.test' }, 'altnames'],
  ]) {
    const { connection, requests } = await connectTo({ credentials });
    await expect(connection.send(readyz)).rejects.toThrow(message);
    expect(requests).toEqual([]);
  }
});

test('a client certificate is presented', async () => {
  const demanding = { requestCert: true, ca: cert };
  const { connection, requests } = await connectTo({ ...demanding, credentials: { clientCertificate: { cert, key } } });
  await connection.send(readyz);
  expect(requests).toEqual(['2.0 GET /readyz']);
  await expect((await connectTo(demanding)).connection.send(readyz)).rejects.toMatchObject({ status: 0 });
});

test('the server may send a large list without waiting for a window', async () => {
  const { connection, watches, watch } = await connectTo();
  await watch();
  await connection.send(readyz);
  const { state, remoteSettings } = watches[0].stream.session;
  expect(Math.min(state.remoteWindowSize, remoteSettings.initialWindowSize)).toBeGreaterThan(2 ** 28);
});

test('a connection closes after 30 s without a stream, and not while it has one', async () => {
  const { connection, sockets, watches, watch } = await connectTo();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  await connection.send(readyz);
  const { ended } = await watch();
  vi.advanceTimersByTime(30_000);
  watches[0].end(bookmark);
  expect(await ended).toBe(2);

  vi.advanceTimersByTime(30_000);
  await once(sockets[0], 'close');
  expect(sockets).toHaveLength(1);
});
