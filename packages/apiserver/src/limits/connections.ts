/** Bounds what slow or greedy clients can keep in the hub's memory: connections, request bodies and unread replies. */
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { Fault, httpStatusOf, stringifyJson, toStatus } from '@flotilla/core';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { onceEnded, smallBytes, type Budget } from './budget.ts';
import { Inbox } from './request-bodies.ts';
import { Outbox, type Hold } from './unread-responses.ts';

const MiB = 2 ** 20;

/** For replies. Bodies get half, since the oldest of them may pass it. */
const usualBudget: Budget = { bytes: 64 * MiB, patienceMs: { usual: 30_000, underPressure: 3000 } };

/** Node's own limits on a client that is slow to begin its request. */
export const connectionTimeouts = {
  handshakeTimeout: 20_000,
  headersTimeout: 20_000,
  connectionsCheckingInterval: 5000,
};

/** For the whole of a request to arrive. It is enough for the largest backup at 0.6 MiB a second. */
export const longestRequestMs = 15 * 60_000;

/** A pull agent needs three, and so does its standby. */
const connections = { forUsers: 4096, perCluster: 6 };

/** Clients wait for one reply before they send the next request, but HTTP lets them send any number at once. */
const requestsPerConnection = 8;

/** What a stream, such as a backup, makes ahead of its reader. */
const bytesPerStream = 16 * MiB;

/** The refusal of a read whose reply there is no room for. kubectl tries again by itself. */
export function refuseForNow(reply: FastifyReply): string {
  const fault = new Fault(
    'ServiceUnavailable',
    'Too many large replies are waiting to be read. Try again in a moment.',
  );
  void reply.code(httpStatusOf[fault.code]).type('application/json');
  void reply
    .headers({ 'retry-after': 1, 'cache-control': 'no-store' })
    .removeHeader('content-encoding')
    .removeHeader('etag');
  return stringifyJson(toStatus(fault));
}

/** A socket encrypts all that it is given at once, so it is given a little at a time. */
async function* slices(chunks: AsyncIterable<Buffer | string> | Buffer[], hold: Hold): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    const bytes = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk);
    for (let at = 0; at < bytes.length; at += smallBytes) {
      yield bytes.subarray(at, at + smallBytes);
      hold.progressed();
    }
  }
}

/** The payload as it is to be sent. Only a GET is refused for want of room, since any other request may have had its effect. */
function paced(payload: unknown, reply: FastifyReply, outbox: Outbox): unknown {
  const stream = (chunks: Parameters<typeof slices>[0], bytes: number) =>
    Readable.from(slices(chunks, outbox.hold(reply.raw, bytes)), { objectMode: false });
  if (payload instanceof Readable) return stream(payload, bytesPerStream);
  if (!(typeof payload === 'string' || Buffer.isBuffer(payload)) || payload.length <= smallBytes) return payload;
  if (reply.request.method === 'GET' && !outbox.makeRoom(() => payload.length)) return refuseForNow(reply);
  const bytes = Buffer.isBuffer(payload) ? payload : Buffer.from(payload);
  void reply.header('content-length', bytes.length);
  return stream([bytes], bytes.length);
}

/** Call it before any route is added. Gives the outbox, for replies that go past Fastify. */
export function limitClients(server: FastifyInstance, countClusters: () => number, budget = usualBudget): Outbox {
  const [inbox, outbox] = [new Inbox({ ...budget, bytes: budget.bytes / 2 }), new Outbox(budget)];
  // Idle time is counted in sweeps, so that no client is blamed for a time in which the hub itself was busy.
  const periodMs = budget.patienceMs.underPressure / 3;
  const sweep = () => {
    inbox.sweep(periodMs);
    outbox.sweep(periodMs);
    server.server.maxConnections = connections.forUsers + connections.perCluster * countClusters();
  };
  const timer = setInterval(sweep, periodMs);
  server.addHook('onClose', async () => clearInterval(timer));

  const inFlight = new WeakMap<Socket, number>();
  server.addHook('onRequest', ({ raw: { socket } }, reply, next) => {
    const count = (change: number) => inFlight.set(socket, (inFlight.get(socket) ?? 0) + change);
    if (socket.destroyed || inFlight.get(socket) === requestsPerConnection) return void socket.destroy();
    count(1);
    socket.setMaxListeners(10 + 3 * requestsPerConnection);
    onceEnded(reply.raw, () => count(-1));
    next();
  });

  server.addHook('preParsing', ({ raw }, reply, _payload, next) => {
    const giveUp = () => {
      if (reply.raw.headersSent) return void raw.socket.destroy();
      const fault = new Fault(
        'BadRequest',
        "The request's body stopped arriving, or came too slowly. Nothing was stored.",
      );
      void reply.header('connection', 'close').send(fault);
    };
    if (!raw.complete) inbox.meter(reply.raw, giveUp);
    next();
  });

  server.addHook('onSend', (_request, reply, payload, next) => next(null, paced(payload, reply, outbox)));
  return outbox;
}
