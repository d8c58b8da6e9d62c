/** A process that serves many simulated members over HTTPS, each under its name as the first step of the path. */
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { createServer } from 'node:tls';
import { builtInKinds, mapAt, type JsonObject } from '@flotilla/core';
import { Member, type MemberAccess } from '../rig/member.ts';
import { refusal, SimulatedCluster } from './cluster.ts';
import { Contents } from './content.ts';
import { readRequests } from './http.ts';
import { http2Server } from './http2.ts';
import type { Reply, Request } from './request.ts';

/** The first message from the parent. It is answered with the addresses, and each later one with the counts so far. */
export interface ServerSetup {
  cert: string;
  key: string;
  /** A real API server. Its version, discovery and schemas are read once, and then served for all. */
  model: MemberAccess;
}

export interface Counts {
  /** All write requests, whatever their result. */
  writes: number;
  /** The writes that created an object or changed its content. */
  changes: number;
  /** The time of the last such write, by `Date.now`. */
  changedAt: number;
}

/** Node accepts one connection on a port in each turn of its event loop. With one port, a busy process lets them time out. */
const ports = 125;

const objectPath = /^\/(?:api\/([^/]+)|apis\/([^/]+\/[^/]+))\/(?:namespaces\/[^/]+\/)?([^/]+)(\/[^/]+)?$/;

const { cert, key, model: access } = await new Promise<ServerSetup>((resolve) => process.once('message', resolve));
const model = new Member(access);
const contents = new Contents(model);
const counts: Counts = { writes: 0, changes: 0, changedAt: 0 };
const clusters = new Map<string, SimulatedCluster>();
const documents = new Map<string, Promise<string>>();
const kinds = new Map(builtInKinds.map(({ plural, kind }) => [plural, kind]));

function countChange(): void {
  counts.changes++;
  counts.changedAt = Date.now();
}

function document(url: string, accept = ''): Promise<string> {
  const read = documents.get(url) ?? model.read(url, accept).then((text) => Buffer.from(text).toString('latin1'));
  documents.set(url, read);
  return read;
}

/** Returns no reply for a watch, which writes its own response. */
async function answer(request: Request): Promise<Reply | void> {
  const [, clusterName = '', path = '', search = ''] = /^\/([^/]+)([^?]*)(.*)$/.exec(request.url) ?? [];
  const [, coreVersion, apiVersion = coreVersion ?? '', plural, name] = objectPath.exec(path) ?? [];
  if (!plural) return [200, await document(path + search, request.header('accept'))];
  const kind = kinds.get(plural) ?? plural;

  const cluster = clusters.get(clusterName) ?? new SimulatedCluster(countChange);
  clusters.set(clusterName, cluster);
  if (request.method === 'GET') {
    if (!search.includes('watch=true')) return name ? cluster.get(kind, path) : cluster.list(kind, apiVersion);
    if (!request.stream) return refusal(505, 'a simulated member serves watches only over HTTP/2');
    return cluster.watch(kind, apiVersion, new URLSearchParams(search), request.stream);
  }
  counts.writes++;
  if (!request.header('content-type')?.includes('apply')) return refusal(405, 'a simulated member only takes applies');
  const manifest: JsonObject = JSON.parse(request.body);
  return cluster.apply(kind, path, await contents.of(path + search, manifest), mapAt(manifest, 'metadata'));
}

const serve = (request: Request) => void answer(request).then((reply) => reply && request.reply(reply));
const http2 = http2Server(serve);

async function listen(): Promise<AddressInfo | string | null> {
  // A handshake that waits for a core must not be ended on that account.
  const options = { cert, key, ALPNProtocols: ['h2', 'http/1.1'], noDelay: true, handshakeTimeout: 3_600_000 };
  const server = createServer(options, (socket) =>
    socket.alpnProtocol === 'h2' ? http2.emit('connection', socket) : readRequests(socket, serve),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address();
}

process.on('message', () => process.send?.(counts)).on('disconnect', () => process.exit());
process.send?.(await Promise.all(Array.from({ length: ports }, listen)));
