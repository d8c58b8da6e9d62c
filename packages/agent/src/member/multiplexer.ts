import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import { errors } from 'undici';
import type { Dial } from './dispatcher.ts';
import type { HttpReply, ReplyListener } from './exchange.ts';
import { Http2Session, StreamRefused, type StreamRequest } from './http2-session.ts';

const mostAttempts = 3;

/**
 * Carries a member's requests and watches over one HTTP/2 connection, and over more only at the server's limit on streams.
 * undici's HTTP/2 does not fit: it reuses a connection after a timeout, and at a GOAWAY it cuts every stream.
 */
export class Multiplexer {
  readonly #sessions = new Set<Http2Session>();
  /** Until the server has stated its own, this is the least that HTTP/2 recommends. */
  #streamLimit = 100;
  #isOffered = true;
  #isClosed = false;
  #opening: Promise<void> | undefined;
  #abandonOpening: ((error: Error) => void) | undefined;

  constructor(
    private readonly origin: string,
    private readonly dial: Dial,
  ) {}

  /** Returns undefined, with nothing sent, if the server does not offer HTTP/2. */
  async send(request: StreamRequest, listener: ReplyListener): Promise<HttpReply | undefined> {
    for (let attempts = 0; ;) {
      if (this.#isClosed) throw new errors.ClientDestroyedError();
      if (!this.#isOffered) return undefined;
      const session = [...this.#sessions].find((candidate) => candidate.hasRoom(this.#streamLimit));
      try {
        if (session) return await session.send(request, listener);
        await (this.#opening ??= this.#open().finally(() => (this.#opening = undefined)));
      } catch (error) {
        if (!(error instanceof StreamRefused) || ++attempts === mostAttempts) throw error;
      }
    }
  }

  /** Also ends the requests in flight, and those that wait for a connection. */
  close(): void {
    this.#isClosed = true;
    this.#abandonOpening?.(new errors.ClientDestroyedError());
    for (const session of this.#sessions) session.destroy();
  }

  #open(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#abandonOpening = reject;
      this.dial()
        .then((socket) => this.#adopt(socket))
        .then(resolve, reject);
    });
  }

  #adopt(socket: Socket): void {
    this.#isOffered = socket instanceof TLSSocket && socket.alpnProtocol === 'h2';
    if (this.#isClosed || !this.#isOffered) return void socket.destroy();
    const session = new Http2Session(this.origin, socket, {
      onStreamLimit: (limit) => (this.#streamLimit = Math.max(limit, 1)),
      onClose: () => this.#sessions.delete(session),
    });
    this.#sessions.add(session);
  }
}
