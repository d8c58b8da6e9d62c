import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request, type AgentOptions } from 'node:https';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { Fetch } from '@flotilla/client';

/** Node's own `fetch` takes no certificate authority, and undici takes longer to load than most commands take to run. */
export function httpsFetch(tls: AgentOptions): Fetch {
  const agent = new Agent({ ...tls, keepAlive: true });
  return async (url, { method, headers, body, signal }) => {
    const sent = request(url, { method, headers: { ...headers, 'user-agent': 'flotilla' }, agent, signal });
    // The hub may refuse a large body before all of it is sent. Use that reply, and ignore the broken pipe after it.
    sent.on('error', () => {}).end(body);
    const [reply]: IncomingMessage[] = await once(sent, 'response');
    if (!reply) throw new Error('no reply');
    return replyOf(reply.statusCode ?? 0, reply);
  };
}

export function replyOf(status: number, body: Readable): Awaited<ReturnType<Fetch>> {
  return {
    ok: status >= 200 && status < 300,
    status,
    text: () => text(body),
    get body() {
      return Readable.toWeb(body);
    },
  };
}
