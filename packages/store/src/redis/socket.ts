import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect as connectPlainly, isIP, type Socket } from 'node:net';
import { connect as connectSecurely, TLSSocket, type ConnectionOptions } from 'node:tls';
import { Fault, messageOf } from '@flotilla/core';
import type { Endpoint, TlsSettings } from './url.ts';

const connectTimeoutMs = 4000;

async function readPem(path: string | undefined): Promise<Buffer | undefined> {
  if (!path) return undefined;
  return readFile(path).catch((error: unknown) => {
    throw new Fault('BadRequest', `Cannot read a file that the Redis URL names: ${messageOf(error)}`);
  });
}

/** The files are read for each connection, so renewed certificates need no restart. */
export async function tlsOptions(host: string, tls: TlsSettings): Promise<ConnectionOptions> {
  const [ca, cert, key] = await Promise.all([tls.ca, tls.cert, tls.key].map(readPem));
  return { ca, cert, key, servername: tls.servername ?? (isIP(host) ? undefined : host) };
}

/** Resolves once the socket is connected and, with TLS, the server's certificate is checked. */
export async function whenConnected(socket: Socket): Promise<Socket> {
  const timer = setTimeout(() => socket.destroy(new Error('it does not answer')), connectTimeoutMs);
  socket.setNoDelay().on('error', () => {});
  await once(socket, socket instanceof TLSSocket ? 'secureConnect' : 'connect').finally(() => clearTimeout(timer));
  return socket;
}

export async function openSocket({ host, port }: Endpoint, tls: TlsSettings | undefined): Promise<Socket> {
  return whenConnected(tls ? connectSecurely(port, host, await tlsOptions(host, tls)) : connectPlainly(port, host));
}
