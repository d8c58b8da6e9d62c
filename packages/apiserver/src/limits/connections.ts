/** Bounds the memory that slow or greedy clients can use: connections, request bodies and unread responses. */
import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import { Fault, httpStatusOf, stringifyJson, toStatus } from '@flotilla/core';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { onceEnded, smallBytes, type Budget } from './budget.ts';
import { RequestBodies } from './request-bodies.ts';
import { UnreadResponses, type Reservation } from './unread-responses.ts';

const MiB = 2 ** 20;

/** The budget for responses. Request bodies get half as much, since the oldest body may exceed theirs. */
const usualBudget: Budget = { bytes: 64 * MiB, idleTimeoutMs: { usual: 30_000, underPressure: 3000 } };

/** Node's own limits on a client that is slow to begin its request. */
export const connectionTimeouts = {
  handshakeTimeout: 20_000,
  headersTimeout: 20_000,
  connectionsCheckingInterval: 5000,
};

/** How long a whole request may take to arrive. It is enough for the largest backup at 0.6 MiB a second. */
export const longestRequestMs = 15 * 60_000;

const mostConnections = 4096;

/** Clients wait for one reply before they send the next request, but HTTP lets them send any number at once. */
const requestsPerConnection = 8;

/** How far a streamed response may get ahead of its reader. A stream of objects, such as a backup, buffers 16 chunks. */
const bytesPerStream = { ofObjects: 16 * MiB, ofBytes: 2 * MiB };

/** Answers 503 to a read whose response does not fit the budget. kubectl retries by itself. */
export function refuseAsBusy(reply: FastifyReply): string {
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

/** TLS encrypts, and so copies, all that is written at once. Small slices keep that copy small. */
async function* slices(
  chunks: AsyncIterable<Buffer | string> | Buffer[],
  reservation: Reservation,
): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    const bytes = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk);
    for (let at = 0; at < bytes.length; at += smallBytes) {
      yield bytes.subarray(at, at + smallBytes);
      reservation.progressed();
    }
  }
}

/** The payload as it is to be sent. Only a GET is refused for want of room, since any other request may have had its effect. */
function paced(payload: unknown, reply: FastifyReply, responses: UnreadResponses): unknown {
  const stream = (chunks: Parameters<typeof slices>[0], bytes: number) =>
    Readable.from(slices(chunks, responses.reserve(reply.raw, bytes)), { objectMode: false });
  if (payload instanceof Readable)
    return stream(payload, payload.readableObjectMode ? bytesPerStream.ofObjects : bytesPerStream.ofBytes);
  if (!(typeof payload === 'string' || Buffer.isBuffer(payload)) || payload.length <= smallBytes) return payload;
  if (reply.request.method === 'GET' && !responses.makeRoom(() => payload.length)) return refuseAsBusy(reply);
  const bytes = Buffer.isBuffer(payload) ? payload : Buffer.from(payload);
  void reply.header('content-length', bytes.length);
  return stream([bytes], bytes.length);
}

/**
 * Installs the limits, before any route is added. The result is for responses that bypass Fastify, such as watches.
 * @param extraConnections How many connections to allow on top of the usual limit.
 */
export function limitClients(
  server: FastifyInstance,
  extraConnections: () => number,
  budget = usualBudget,
): UnreadResponses {
  const [bodies, responses] = [new RequestBodies({ ...budget, bytes: budget.bytes / 2 }), new UnreadResponses(budget)];
  // Idle time is counted in sweeps, so that no client is blamed for a time in which the server itself was busy.
  const periodMs = budget.idleTimeoutMs.underPressure / 3;
  const sweep = () => {
    bodies.sweep(periodMs);
    responses.sweep(periodMs);
    server.server.maxConnections = mostConnections + extraConnections();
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
    const abort = () => {
      if (reply.raw.headersSent) return void raw.socket.destroy();
      const fault = new Fault(
        'BadRequest',
        "The request's body stopped arriving, or came too slowly. Nothing was stored.",
      );
      void reply.header('connection', 'close').send(fault);
    };
    if (!raw.complete) bodies.meter(reply.raw, abort);
    next();
  });

  server.addHook('onSend', (_request, reply, payload, next) => next(null, paced(payload, reply, responses)));
  return responses;
}
