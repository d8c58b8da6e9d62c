import type { ServerHttp2Stream } from 'node:http2';

export type Reply = [status: number, body: string];

export interface Request {
  method: string;
  url: string;
  header(name: string): string | undefined;
  body: string;
  reply(reply: Reply): void;
  /** Present over HTTP/2, which a watch needs. */
  stream?: ServerHttp2Stream;
}
