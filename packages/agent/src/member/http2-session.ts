import { connect, constants, type ClientHttp2Session, type ClientHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import { stringify } from 'node:querystring';
import { errors } from 'undici';
import { keepAliveTimeout, type Headers } from './dispatcher.ts';
import { ReplyReader, type HttpReply, type ReplyListener } from './exchange.ts';

export interface StreamRequest {
  method: string;
  path: string;
  query?: Record<string, string>;
  headers: Headers;
  body?: string;
  /** The longest silence before the reply, and also within it. */
  headersTimeout: number;
}

/** The server did not start on the request, which may be sent again on another connection. */
export class StreamRefused extends Error {}

/** Replies are read as they arrive, so a window saves no memory. The default of 64 KiB would cost a round trip each. */
const windowBytes = 2 ** 30;
/** Node resets streams once its count of a session's memory passes this limit, which is 10 MB by default. */
const maxSessionMemory = 2 ** 20;
/** A timeout is counted in steps, as undici's is, so that a stall of this process does not pass for a silent member. */
const timeoutSteps = 10;

/** One HTTP/2 connection. After a failure it takes no new requests, and closes when those in flight have ended. */
export class Http2Session {
  readonly #session: ClientHttp2Session;
  #streams = 0;
  #isRetired = false;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(
    origin: string,
    private readonly socket: Socket,
    listener: { onStreamLimit(limit: number): void; onClose(): void },
  ) {
    const settings = { enablePush: false, initialWindowSize: windowBytes };
    this.#session = connect(origin, { createConnection: () => socket, settings, maxSessionMemory })
      .on('connect', (session) => session.destroyed || session.setLocalWindowSize(windowBytes))
      .on('remoteSettings', ({ maxConcurrentStreams = Infinity }) => listener.onStreamLimit(maxConcurrentStreams))
      // Each stream gets the error too.
      .on('error', () => {});
    socket.once('close', () => {
      clearTimeout(this.#idleTimer);
      listener.onClose();
    });
  }

  hasRoom(streamLimit: number): boolean {
    // Node marks a session as closed when the server sends GOAWAY.
    return this.#streams < streamLimit && !this.#isRetired && !this.#session.closed && !this.#session.destroyed;
  }

  async send(request: StreamRequest, listener: ReplyListener): Promise<HttpReply> {
    const { method, path, query, headers, body, headersTimeout } = request;
    const search = stringify(query);
    const length = body === undefined ? undefined : Buffer.byteLength(body);
    const stream = this.#session.request(
      { ...headers, 'content-length': length, ':method': method, ':path': search ? `${path}?${search}` : path },
      // By default Node would send a DELETE without its body, which holds the preconditions.
      { endStream: body === undefined },
    );
    if (body !== undefined) stream.end(body);
    this.#streams++;
    clearTimeout(this.#idleTimer);
    this.socket.ref();
    try {
      return await new Promise((resolve, reject) =>
        this.#follow(stream, headersTimeout, new ReplyReader(listener, resolve, reject)),
      );
    } finally {
      if (--this.#streams === 0) this.#closeWhenIdle();
    }
  }

  destroy(): void {
    // Without an error, Node would end the streams as if their replies were complete.
    this.#session.destroy(new errors.ClientDestroyedError());
    this.socket.destroy();
  }

  #closeWhenIdle(): void {
    if (this.socket.destroyed) return;
    this.socket.unref();
    this.#idleTimer = setTimeout(() => this.destroy(), this.hasRoom(1) ? keepAliveTimeout : 0).unref();
  }

  #follow(stream: ClientHttp2Stream, timeoutMs: number, reader: ReplyReader): void {
    let [hasReply, silentSteps] = [false, 0];
    let failure: Error | undefined;
    const controller = {
      aborted: false,
      abort(reason: unknown) {
        controller.aborted = true;
        clearInterval(timer);
        stream.close(constants.NGHTTP2_CANCEL);
        reader.onResponseError(controller, reason);
      },
    };
    const fail = (error: Error) => {
      // The connection may have died silently.
      this.#isRetired = true;
      controller.abort(error);
    };
    const timer = setInterval(() => {
      if (++silentSteps === timeoutSteps)
        fail(hasReply ? new errors.BodyTimeoutError() : new errors.HeadersTimeoutError());
    }, timeoutMs / timeoutSteps);
    const deliver = (toReader: () => void) => {
      if (controller.aborted) return;
      silentSteps = 0;
      timer.refresh();
      try {
        toReader();
      } catch (error) {
        controller.abort(error);
      }
    };

    stream.on('error', (error) => (failure = error));
    stream.on('response', (headers) => {
      hasReply = true;
      deliver(() => reader.onResponseStart(controller, Number(headers[':status']), headers));
      stream.on('data', (chunk: Buffer) => deliver(() => reader.onResponseData(controller, chunk)));
    });
    // A stream that is cut off may emit `end` and no error, so only its code tells whether the reply is whole.
    stream.on('close', () => {
      clearInterval(timer);
      if (controller.aborted) return;
      if (hasReply && stream.readableEnded && !failure && !stream.rstCode) return reader.onResponseEnd();
      const isRefused = !hasReply && stream.rstCode === constants.NGHTTP2_REFUSED_STREAM;
      fail(
        isRefused ? new StreamRefused('the server refused the stream') : (failure ?? new Error('other side closed')),
      );
    });
    reader.onRequestStart(controller);
  }
}
