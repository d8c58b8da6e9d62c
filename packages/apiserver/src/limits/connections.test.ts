import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import Fastify from 'fastify';
import { expect, onTestFinished, test } from 'vitest';
import { limitClients } from './connections.ts';

const MiB = 2 ** 20;
/** More than the kernel buffers for a socket. */
const large = Buffer.alloc(24 * MiB, 'x');
const medium = large.subarray(0, MiB);
const never = 600_000;

async function serve(bytes, usual, underPressure) {
  const server = Fastify({ bodyLimit: 64 * MiB, forceCloseConnections: true });
  limitClients(server, () => 0, { bytes, idleTimeoutMs: { usual, underPressure } });
  const sockets = [];
  server.server.on('connection', (socket) => sockets.push(socket));
  server.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  server.post('/count', ({ body }) => String(body.length));
  server.route({ method: ['GET', 'POST'], url: '/large', handler: (_request, reply) => reply.send(large) });
  server.route({ method: ['GET', 'POST'], url: '/medium', handler: (_request, reply) => reply.send(medium) });
  server.get('/stream', (_request, reply) => reply.send(Readable.from([large, large])));
  server.get('/hang', () => new Promise(() => {}));
  const origin = await server.listen({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close());
  const open = (method, path) =>
    request(origin + path, { method, agent: false, headers: { 'content-type': 'text/x' } }).on('error', () => {});
  const replyTo = async (sent) => (await once(sent, 'response'))[0].on('error', () => {});
  return { origin, sockets, open, replyTo, ask: (method, path, body) => replyTo(open(method, path).end(body)) };
}

test('a body that trickles is ended, and its sender is told why', async () => {
  const { open, replyTo, sockets } = await serve(MiB, 300, 150);
  const sent = open('POST', '/count');
  const trickle = setInterval(() => sent.write('x'), 20);
  onTestFinished(() => clearInterval(trickle));

  expect(await text(await replyTo(sent))).toContain('stopped arriving');
  await expect.poll(() => sockets[0].destroyed).toBe(true);
});

test('past the budget only the oldest body is read, small ones pass, and the others get their turn', async () => {
  const { open, ask, replyTo, sockets } = await serve(MiB, never, never);
  const first = open('POST', '/count');
  first.write(large);
  await expect.poll(() => sockets[0]?.bytesRead).toBeGreaterThan(large.length);
  const waiting = [1, 2, 3].map(() => ask('POST', '/count', large));
  await expect.poll(() => sockets.filter((socket) => socket.bytesRead > 65_536 && socket.isPaused())).toHaveLength(3);

  expect(await text(await ask('POST', '/count', 'abc'))).toBe('3');
  expect(sockets.slice(1).filter(({ bytesRead }) => bytesRead > MiB)).toEqual([]);
  const replies = await Promise.all([replyTo(first.end()), ...waiting]);
  expect(await Promise.all(replies.map((reply) => text(reply)))).toEqual(Array(4).fill(String(large.length)));
});

test('a body that has stalled gives way to one that waits', async () => {
  const { open, ask, replyTo, sockets } = await serve(MiB, never, 1500);
  const stalled = open('POST', '/count');
  stalled.write(large);
  const refusal = replyTo(stalled);
  await expect.poll(() => sockets[0]?.bytesRead).toBeGreaterThan(large.length);

  expect(await text(await ask('POST', '/count', Buffer.alloc(2 * MiB)))).toBe(String(2 * MiB));
  expect(await text(await refusal)).toContain('stopped arriving');
});

test.each(['/large', '/stream'])('a client that does not read %s is dropped', async (path) => {
  const { ask, sockets } = await serve(64 * MiB, 300, 150);
  const unread = await ask('GET', path);

  await expect.poll(() => sockets[0].destroyed).toBe(true);
  await expect(buffer(unread)).rejects.toThrow('aborted');
});

test('past the budget a large GET is asked to come again, and any other reply displaces an unread one', async () => {
  const { ask, sockets } = await serve(32 * MiB, never, never);
  await ask('GET', '/large');

  expect(await ask('GET', '/large')).toMatchObject({ statusCode: 503, headers: { 'retry-after': '1' } });
  expect((await buffer(await ask('POST', '/large', 'x'))).equals(large)).toBe(true);
  expect(sockets[0].destroyed).toBe(true);
  expect((await buffer(await ask('GET', '/large'))).equals(large)).toBe(true);
});

test('a reply that is larger than the budget neither keeps smaller ones out nor is cut off by them', async () => {
  const { ask } = await serve(8 * MiB, never, never);
  const slow = await ask('POST', '/large', 'x');

  expect(await buffer(await ask('GET', '/medium'))).toHaveLength(MiB);
  expect(await buffer(await ask('POST', '/medium', 'x'))).toHaveLength(MiB);
  expect((await buffer(slow)).equals(large)).toBe(true);
});

test('a connection that sends many requests at once is closed', async () => {
  const { origin } = await serve(MiB, never, never);
  const socket = connect(new URL(origin).port, '127.0.0.1').on('error', () => {});
  socket.resume().write('GET /hang HTTP/1.1\r\nHost: a\r\n\r\n'.repeat(100));

  await expect.poll(() => socket.destroyed).toBe(true);
});
