import { Socket } from 'node:net';
import { Fault, fromStatus, messageOf, pullProtocol, type AgentConfig, type Enrolment } from '@flotilla/core';
import { enrolmentSchema, mapAt, parseJson } from '@flotilla/core';
import { storeFormat } from '@flotilla/store';
import type { Dispatcher } from 'undici';
import { dispatcherFor } from '../member/dispatcher.ts';
import { proxyFromVariables } from '../member/proxy.ts';

const timeoutMs = 10_000;

/** A pull agent's connection to its hub. It only dials out, through the proxy that HTTPS_PROXY and NO_PROXY choose. */
export class HubLink {
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  readonly #dispatcher: Dispatcher;

  constructor({ hub, redis }: AgentConfig, clusterUid: string) {
    this.#url = new URL(hub.url);
    this.#headers = {
      authorization: `Basic ${btoa(`${redis.user}:${redis.password}`)}`,
      'user-agent': 'flotilla',
      [pullProtocol.clusterHeader]: clusterUid,
      [pullProtocol.formatHeader]: String(storeFormat),
    };
    const { certificateAuthority, tlsServerName } = hub;
    const proxyUrl = proxyFromVariables(this.#url, process.env);
    this.#dispatcher = dispatcherFor({ server: hub.url, certificateAuthority, tlsServerName, proxyUrl });
  }

  /** Tells the hub which cluster this is. A `ServiceUnavailable` Fault is worth a retry; any other is a refusal. */
  async enrol(): Promise<Enrolment> {
    let status, answer;
    try {
      const reply = await this.#dispatcher.request({ ...this.#to(pullProtocol.enrolPath), method: 'POST' });
      status = reply.statusCode;
      const text = await reply.body.text();
      answer = mapAt(text.startsWith('{') ? parseJson(text) : {});
    } catch (error) {
      throw this.#unreachable(error);
    }
    if (answer.address && answer.storeFormat !== storeFormat)
      throw new Fault('ServiceUnavailable', `Waiting for the hub to be upgraded to store format ${storeFormat}.`);
    const enrolment = enrolmentSchema.safeParse(answer).data;
    if (status === 200 && enrolment) return enrolment;
    if (status < 500 && answer.kind === 'Status') throw fromStatus(answer);
    throw this.#unreachable(answer.message ?? `HTTP ${status}`);
  }

  /** A socket that the hub forwards to Redis, signed in as the cluster's Redis user. */
  async tunnel(): Promise<Socket> {
    const { socket } = await this.#dispatcher
      .upgrade({ ...this.#to(pullProtocol.tunnelPath), protocol: pullProtocol.upgrade })
      .catch((error: unknown) => Promise.reject(new Error(`no tunnel to ${this.#url.origin}: ${messageOf(error)}`)));
    if (!(socket instanceof Socket)) throw new Error('the tunnel is not a socket');
    return socket.on('error', () => {});
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  #to(path: string) {
    const { origin, pathname } = this.#url;
    const limits = { headersTimeout: timeoutMs, bodyTimeout: timeoutMs };
    return { origin, path: pathname.replace(/\/$/, '') + path, headers: this.#headers, ...limits };
  }

  #unreachable(error: unknown): Fault {
    const cause = messageOf(error);
    const message = `Cannot reach the hub at ${this.#url.origin}: ${cause}`;
    if (!/certificate/i.test(cause)) return new Fault('ServiceUnavailable', message);
    return new Fault('Unauthorized', `${message}. Check the hub's --public-url, and the authority in the config.`);
  }
}
