/**
 * As much of HTTP/1.1 as an agent uses: one request at a time on a connection, each body with a length. This takes less
 * CPU than `node:https`, and members share the cores with the hub. Text is read and written byte for byte, as Latin-1.
 */
import type { Socket } from 'node:net';

export interface Request {
  method: string;
  url: string;
  header(name: string): string | undefined;
  body: string;
}

export type Reply = [status: number, body: string];

export function readRequests(socket: Socket, onRequest: (request: Request) => void): void {
  let text = '';
  socket.on('error', () => {});
  socket.on('data', (bytes) => {
    text += bytes.toString('latin1');
    const headEnd = text.indexOf('\r\n\r\n') + 4;
    if (headEnd < 4) return;
    const head = text.slice(0, headEnd);
    const header = (name: string) => {
      const line = head.indexOf(`\n${name}: `);
      return line < 0 ? undefined : head.slice(line + name.length + 3, head.indexOf('\r', line));
    };
    if (text.length < headEnd + Number(header('content-length') ?? 0)) return;
    const [method = '', url = ''] = head.split(' ', 2);
    const body = text.slice(headEnd);
    text = '';
    onRequest({ method, url, header, body });
  });
}

export function sendReply(socket: Socket, [status, body]: Reply): void {
  socket.write(`HTTP/1.1 ${status} \r\ncontent-length: ${body.length}\r\n\r\n${body}`, 'latin1');
}

const chunk = (text: string) => `${text.length.toString(16)}\r\n${text}\r\n`;

/** A reply that goes on. What is written during one turn of the event loop is sent together, after that turn's replies. */
export class Stream {
  #unsent = '';

  constructor(
    private readonly socket: Socket,
    private readonly onClose: () => void,
  ) {
    socket.once('close', onClose).write('HTTP/1.1 200 \r\ntransfer-encoding: chunked\r\n\r\n');
  }

  write(text: string): void {
    if (this.#unsent === '') setImmediate(() => this.#unsent && this.#send(''));
    this.#unsent += text;
  }

  end(text: string): void {
    this.#unsent += text;
    this.#send(chunk(''));
    this.socket.off('close', this.onClose);
    this.onClose();
  }

  #send(ending: string): void {
    this.socket.write(chunk(this.#unsent) + ending, 'latin1');
    this.#unsent = '';
  }
}
