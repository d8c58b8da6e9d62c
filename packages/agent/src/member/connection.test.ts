import { once } from 'node:events';
import { createServer } from 'node:http';
import { memberLabels } from '@flotilla/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fencedDelete } from '../fencing/fence.ts';
import { MemberConnection } from './connection.ts';

async function connectTo(serve) {
  const server = createServer(serve).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  const connection = new MemberConnection({ server: origin });
  onTestFinished(() => connection.close().then(() => void server.close()));
  return { server, origin, connection };
}

/** Grants no right, and leaves `/readyz` to `onReadyz`. */
const refusing = (onReadyz) => (request, response) => {
  if (request.url === '/readyz') onReadyz(response);
  else
    response
      .writeHead(403)
      .end(JSON.stringify({ kind: 'Status', message: `User "a" cannot get path "${request.url}"` }));
};

test('a member that never answers (simulated) is named with the time that it had, and may have taken the request', async () => {
  const { origin, connection } = await connectTo(() => {});

  await expect(connection.send({ method: 'GET', path: '/readyz', timeoutMs: 100 })).rejects.toMatchObject({
    message: `Cannot reach ${origin}: no answer in 0.1 s`,
    status: 0,
    details: { neverSent: false },
  });
});

test('requests and watches that follow one another share one connection to a member (simulated)', async () => {
  let connections = 0;
  const bookmark = { type: 'BOOKMARK', object: { metadata: { resourceVersion: '1' } } };
  const { server, connection } = await connectTo(({ url }, response) =>
    response.end(url === '/readyz' ? 'ok' : `${JSON.stringify(bookmark)}\n`),
  );
  server.on('connection', () => connections++);

  const request = { method: 'GET', path: '/api/v1/pods' };
  const replies = [];
  for (let round = 0; round < 3; round++) {
    await connection.watch(request, { onEvent: (event) => replies.push(event) });
    await connection.requireReady();
  }
  expect(replies).toEqual(Array(3).fill(bookmark));
  expect(connections).toBe(1);
});

const watched = { method: 'GET', path: '/api/v1/pods' };
const bookmarkLine = (resourceVersion) =>
  `${JSON.stringify({ type: 'BOOKMARK', object: { metadata: { resourceVersion } } })}\n`;

test('events arrive whole, wherever the member (simulated) splits their bytes', async () => {
  const { connection } = await connectTo((_, response) => {
    for (const byte of Buffer.from(`${bookmarkLine('é')}\n`)) response.write(Buffer.of(byte));
    response.end(bookmarkLine('2') + bookmarkLine('3'));
  });
  const versions = [];
  await connection.watch(watched, { onEvent: ({ object }) => versions.push(object.metadata.resourceVersion) });
  expect(versions).toEqual(['é', '2', '3']);
});

test.each([
  ['a line that is no event', `<html>\n${bookmarkLine('2')}`, { status: 502 }],
  ['its signal', bookmarkLine('stop') + bookmarkLine('2'), { status: 0 }],
])('%s ends a watch and its connection, and no later event is passed on (simulated)', async (_, body, error) => {
  const closings = [];
  const { connection } = await connectTo((_request, response) => {
    closings.push(once(response, 'close'));
    response.write(body);
  });
  const [stop, versions] = [new AbortController(), []];
  const onEvent = ({ object }) => versions.push(object.metadata.resourceVersion) && stop.abort();

  await expect(connection.watch(watched, { signal: stop.signal, onEvent })).rejects.toMatchObject(error);
  expect(await Promise.all(closings)).toHaveLength(1);
  expect(versions).not.toContain('2');
});

test.each([403, 404, 500])(
  'a refused read is not taken for an absent object when /readyz answers %i (simulated)',
  async (status) => {
    const { origin, connection } = await connectTo(refusing((response) => response.writeHead(status).end()));

    await expect(connection.get('/openapi/v3')).rejects.toMatchObject({
      message: `The API server at ${origin} is not ready: /readyz answers with HTTP ${status}`,
      status: 503,
    });
  },
);

test.each([
  ['fails', (response) => response.writeHead(502).end()],
  ['is cut off', (response) => response.destroy()],
])('a refused write stays refused when the readiness check after it %s (simulated)', async (_, onReadyz) => {
  const { connection } = await connectTo(refusing(onReadyz));

  await expect(connection.send({ method: 'PATCH', path: '/api' })).rejects.toMatchObject({
    details: { neverSent: true },
  });
});

test('the readiness check after a refusal keeps to the time limit of the request (simulated)', async () => {
  const { connection } = await connectTo(refusing(() => {}));

  await expect(connection.send({ method: 'GET', path: '/api', timeoutMs: 1000 })).rejects.toThrow('no answer in 1 s');
});

test('the readiness check after a refusal ends with its watch (simulated)', async () => {
  const stop = new AbortController();
  const { connection } = await connectTo(refusing(() => stop.abort()));

  await expect(connection.watch({ method: 'GET', path: '/api' }, { signal: stop.signal })).rejects.toThrow('aborted');
});

test.each([
  ['Too many requests, please try again later.', 4],
  ['storage is (re)initializing', 8],
])('a 429 that says "%s" (simulated) leaves %i workers', async (message, workers) => {
  const { connection } = await connectTo((_, response) =>
    response.writeHead(429).end(JSON.stringify({ kind: 'Status', message })),
  );
  connection.flow.configure({ qps: 0 });

  await expect(connection.get('/api')).rejects.toMatchObject({ status: 429 });
  expect(connection.flow.workers).toBe(workers);
});

test.each([
  ['gets a 504', (response) => response.writeHead(504).end(), 1],
  ['is cut off', (response) => response.destroy(), 1],
  ['is refused as invalid', (response) => response.writeHead(422).end(), 0],
])('a write that %s (simulated) is timed as a failure, or not, and a read never is', async (_, reply, times) => {
  const { connection } = await connectTo((_request, response) => reply(response));
  const writeFailed = vi.spyOn(connection.flow, 'writeFailed');
  for (const method of ['GET', 'PATCH']) await connection.send({ method, path: '/api' }).catch(() => {});
  expect(writeFailed).toHaveBeenCalledTimes(times);
});

test('a delete by label does not wait out the pause after a 429 (simulated), in which the object may be protected', async () => {
  const methods = [];
  const { connection } = await connectTo(({ method }, response) => {
    methods.push(method);
    response.writeHead(429, { 'retry-after': '3600' }).end();
  });
  await connection.get('/api').catch(() => {});

  const seen = { metadata: { name: 'a', labels: { [memberLabels.attempt]: '1' } } };
  await expect(connection.send(fencedDelete('/api/v1/nodes/a', seen).byLabel(false))).rejects.toMatchObject({
    status: 429,
    details: { neverSent: true, retryAfterMs: expect.toSatisfy((ms) => ms > 0 && ms <= 60_000) },
  });
  expect(methods).toEqual(['GET']);
});

test('a 429 (simulated) holds back all but urgent requests, until the connection is closed', async () => {
  const paths = [];
  const { connection } = await connectTo(({ url }, response) => {
    paths.push(url);
    response.writeHead(429, { 'retry-after': '3600' }).end();
  });
  const refusalOf = (path, urgent) => connection.send({ method: 'GET', path, urgent }).catch((error) => error.status);

  await refusalOf('/first');
  const held = refusalOf('/held');
  await refusalOf('/urgent', true);
  await connection.close();
  expect([await held, paths]).toEqual([0, ['/first', '/urgent']]);
});
