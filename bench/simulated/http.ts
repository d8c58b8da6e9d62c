/**
 * As much of HTTP/1.1 as an agent's writes use: one request at a time on a connection, each body with a length. This takes less
 * CPU than `node:https`, and members share the cores with the hub. Text is read and written byte for byte, as Latin-1.
 */
import type { Socket } from 'node:net';
import type { Reply, Request } from './request.ts';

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
    onRequest({ method, url, header, body, reply: (reply) => sendReply(socket, reply) });
  });
}

function sendReply(socket: Socket, [status, body]: Reply): void {
  socket.write(`HTTP/1.1 ${status} \r\ncontent-length: ${body.length}\r\n\r\n${body}`, 'latin1');
}
