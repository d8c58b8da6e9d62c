/** HTTP/2, over which an agent reads, watches and sends lone writes. Text is written byte for byte, as Latin-1. */
import { createServer, type Http2Server, type ServerHttp2Stream } from 'node:http2';
import type { Reply, Request } from './request.ts';

/** Serves the sockets that are given to it as `connection` events. */
export function http2Server(onRequest: (request: Request) => void): Http2Server {
  // The limit on streams is kube-apiserver's.
  return createServer({ settings: { maxConcurrentStreams: 100 } }).on('stream', (stream, headers) => {
    stream.on('error', () => {});
    const reply = ([status, body]: Reply) => {
      if (stream.closed) return;
      stream.respond({ ':status': status });
      stream.end(body, 'latin1');
    };
    const header = (name: string) => headers[name]?.toString();
    const request = { method: header(':method') ?? '', url: header(':path') ?? '', header, body: '', reply, stream };
    if (stream.endAfterHeaders) return onRequest(request);
    stream
      .on('data', (bytes: Buffer) => (request.body += bytes.toString('latin1')))
      .on('end', () => onRequest(request));
  });
}

/** A reply that goes on. What is written during one turn of the event loop is sent together, after that turn's replies. */
export class Stream {
  #unsent = '';

  constructor(
    private readonly stream: ServerHttp2Stream,
    onClose: () => void,
  ) {
    stream.once('close', onClose).respond({ ':status': 200 });
  }

  write(text: string): void {
    if (this.#unsent === '') setImmediate(() => this.#flush());
    this.#unsent += text;
  }

  end(text: string): void {
    this.#unsent += text;
    this.#flush();
    this.stream.end();
  }

  #flush(): void {
    if (this.#unsent && this.stream.writable) this.stream.write(this.#unsent, 'latin1');
    this.#unsent = '';
  }
}
