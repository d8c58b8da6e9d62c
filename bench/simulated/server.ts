/** A process that serves many simulated members on one HTTPS port, each under its name as the first step of the path. */
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { builtInKinds, mapAt, type JsonObject } from '@flotilla/core';
import { Member, type MemberAccess } from '../rig/member.ts';
import { refusal, SimulatedCluster, type Reply } from './cluster.ts';
import { Contents } from './content.ts';

/** The first message from the parent. Every message is answered with the counts so far. */
export interface ServerSetup {
  port: number;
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

const objectPath = /^\/(?:api\/([^/]+)|apis\/([^/]+\/[^/]+))\/(?:namespaces\/[^/]+\/)?([^/]+)(\/[^/]+)?$/;

const {
  port,
  cert,
  key,
  model: access,
} = await new Promise<ServerSetup>((resolve) => process.once('message', resolve));
const model = new Member(access);
const contents = new Contents(model);
const counts: Counts = { writes: 0, changes: 0, changedAt: 0 };
const clusters = new Map<string, SimulatedCluster>();
const documents = new Map<string, Promise<Buffer>>();
const kinds = new Map(builtInKinds.map(({ plural, kind }) => [plural, kind]));

function countChange(): void {
  counts.changes++;
  counts.changedAt = Date.now();
}

function document(url: string, accept = ''): Promise<Buffer> {
  const read = documents.get(url) ?? model.read(url, accept).then((text) => Buffer.from(text));
  documents.set(url, read);
  return read;
}

/** Takes a fraction of the time of `node:stream/consumers`. */
function bodyOf(request: IncomingMessage): Promise<JsonObject> {
  let text = '';
  request.setEncoding('utf8').on('data', (chunk) => (text += chunk));
  return new Promise((resolve) => request.on('end', () => resolve(JSON.parse(text))));
}

/** Returns no reply for a watch, which writes its own response. */
async function answer(request: IncomingMessage, response: ServerResponse): Promise<Reply | [200, Buffer] | void> {
  const [, clusterName = '', path = '', search = ''] = /^\/([^/]+)([^?]*)(.*)$/.exec(request.url ?? '') ?? [];
  const [, coreVersion, apiVersion = coreVersion ?? '', plural, name] = objectPath.exec(path) ?? [];
  if (!plural) return [200, await document(path + search, request.headers.accept)];
  const kind = kinds.get(plural) ?? plural;

  const cluster = clusters.get(clusterName) ?? new SimulatedCluster(countChange);
  clusters.set(clusterName, cluster);
  if (request.method === 'GET') {
    if (search.includes('watch=true')) return cluster.watch(kind, apiVersion, new URLSearchParams(search), response);
    return name ? cluster.get(kind, path) : cluster.list(kind, apiVersion);
  }
  counts.writes++;
  if (!request.headers['content-type']?.includes('apply')) return refusal(405, 'a simulated member only takes applies');
  const manifest = await bodyOf(request);
  return cluster.apply(kind, path, await contents.of(path + search, manifest), mapAt(manifest, 'metadata'));
}

async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const reply = await answer(request, response);
  if (!reply) return;
  response.sendDate = false;
  response.statusCode = reply[0];
  response.end(reply[1]);
}

// A member that waits for a core must not end a connection on that account.
const noTimeouts = { keepAliveTimeout: 0, requestTimeout: 0, headersTimeout: 0, handshakeTimeout: 3_600_000 };
const server = createServer({ cert, key, ...noTimeouts }, (request, response) => void serve(request, response));
await once(server.listen({ port, host: '127.0.0.1', backlog: 65_535 }), 'listening');
process.on('message', () => process.send?.(counts)).on('disconnect', () => process.exit());
process.send?.(counts);
