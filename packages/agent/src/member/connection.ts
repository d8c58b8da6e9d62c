import { createInterface } from 'node:readline';
import { mapAt, messageOf, parseJson, sleep, stringAt, stringifyJson } from '@flotilla/core';
import type { Json, JsonObject, MemberAccess } from '@flotilla/core';
import { Agent, ProxyAgent, type Dispatcher } from 'undici';

/** A member's stored access or, during a join, the user's own, which may be a certificate or other headers. */
export interface Credentials extends Omit<MemberAccess, 'token'> {
  token?: string;
  headers?: Record<string, string>;
  clientCertificate?: { cert: string; key: string };
}

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string>;
  body?: JsonObject;
  contentType?: string;
  accept?: string;
  timeoutMs?: number;
  /** Not held back by the cluster's rate limit. */
  urgent?: boolean;
}

/** A request that the member refused or never answered. */
export class MemberError extends Error {
  constructor(
    message: string,
    /** 0 if there was no answer. */
    readonly status: number,
    readonly details: { body?: JsonObject; retryAfterMs?: number; neverSent?: boolean } = {},
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is MemberError {
  return error instanceof MemberError && statuses.includes(error.status);
}

const defaultTimeoutMs = 35_000;
const connectErrors = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|Connect Timeout/;

/** Sends JSON to one member as it is, over pooled keep-alive connections. */
export class MemberConnection {
  /** Requests per second; 0 for no limit. */
  qps = 0;
  readonly #server: URL;
  readonly #headers: Record<string, string>;
  readonly #dispatcher: Dispatcher;
  #nextSlot = 0;

  constructor(credentials: Credentials) {
    const { server, token, headers, proxyUrl } = credentials;
    const tls = {
      ca: credentials.certificateAuthority,
      servername: credentials.tlsServerName,
      rejectUnauthorized: !credentials.insecureSkipTlsVerify,
      ...credentials.clientCertificate,
    };
    this.#server = new URL(server);
    this.#headers = { 'user-agent': 'flotilla', ...(token && { authorization: `Bearer ${token}` }), ...headers };
    this.#dispatcher = proxyUrl ? new ProxyAgent({ uri: proxyUrl, requestTls: tls }) : new Agent({ connect: tls });
  }

  /** Gives the body of a 2xx reply, and throws a MemberError for anything else. */
  async send(request: Request): Promise<JsonObject> {
    if (!request.urgent) await this.#awaitSlot();
    return this.#read(await this.#open(request));
  }

  /** The lines of a watch, until the member ends it. */
  async *stream(request: Request, signal: AbortSignal): AsyncGenerator<Json> {
    const { body } = await this.#open(request, signal);
    try {
      for await (const line of createInterface({ input: body, crlfDelay: Infinity })) yield parseJson(line);
    } catch (error) {
      throw this.#unreachable(error);
    } finally {
      body.on('error', () => {}).destroy();
    }
  }

  /** The object, or nothing if there is none. */
  get(path: string): Promise<JsonObject | undefined> {
    return this.sendIfPresent({ method: 'GET', path });
  }

  /** As `send`, but a 404 gives nothing. */
  async sendIfPresent(request: Request): Promise<JsonObject | undefined> {
    try {
      return await this.send(request);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** Also ends the requests in flight. */
  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  /** Resolves once a 2xx reply has begun. */
  async #open(request: Request, signal?: AbortSignal): Promise<Dispatcher.ResponseData> {
    const {
      method,
      path,
      query,
      body,
      contentType = 'application/json',
      accept = 'application/json',
      timeoutMs = defaultTimeoutMs,
    } = request;
    const reply = await this.#dispatcher
      .request({
        origin: this.#server.origin,
        path: this.#server.pathname.replace(/\/$/, '') + path,
        method,
        query,
        headers: { ...this.#headers, accept, 'content-type': contentType },
        body: body && stringifyJson(body),
        // A timeout also destroys its connection, so one that died silently is not used again.
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
        signal,
      })
      .catch((error: unknown) => Promise.reject(this.#unreachable(error)));
    if (reply.statusCode < 300) return reply;
    const refusal = await this.#read(reply);
    const message = stringAt(refusal, 'message') ?? `HTTP ${reply.statusCode}`;
    throw new MemberError(message, reply.statusCode, {
      body: refusal,
      retryAfterMs: Number(reply.headers['retry-after']) * 1000 || undefined,
    });
  }

  /** A reply that is not JSON is given as its `message`. */
  async #read({ statusCode, headers, body }: Dispatcher.ResponseData): Promise<JsonObject> {
    const text = await body.text().catch((error: unknown) => Promise.reject(this.#unreachable(error)));
    const isJson = String(headers['content-type']).includes('json') || text.startsWith('{');
    return isJson ? mapAt(parseJson(text)) : { message: `HTTP ${statusCode}: ${text.slice(0, 500).trim()}` };
  }

  #unreachable(error: unknown): MemberError {
    const cause = messageOf(error);
    return new MemberError(`Cannot reach ${this.#server.origin}: ${cause}`, 0, {
      neverSent: connectErrors.test(cause),
    });
  }

  async #awaitSlot(): Promise<void> {
    if (this.qps === 0) return;
    const now = performance.now();
    const slot = Math.max(now, this.#nextSlot);
    this.#nextSlot = slot + 1000 / this.qps;
    if (slot > now) await sleep(slot - now);
  }
}
