import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { FastifyReply } from 'fastify';

const compress = promisify(gzip);

/** Below this, compressing saves no packet. */
const minBytes = 1400;

export async function sendCompressed(reply: FastifyReply, type: string, body: Buffer | string): Promise<FastifyReply> {
  void reply.type(type).header('vary', 'accept-encoding');
  const isWorthIt = body.length >= minBytes && /\bgzip\b/.test(reply.request.headers['accept-encoding'] ?? '');
  return isWorthIt ? reply.header('content-encoding', 'gzip').send(await compress(body)) : reply.send(body);
}
