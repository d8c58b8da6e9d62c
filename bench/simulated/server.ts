import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { mapAt, parseJson } from '@flotilla/core';
import { freePort } from '@flotilla/sandbox';
import { generate } from 'selfsigned';
import type { Member } from '../rig/member.ts';
import { refusal, SimulatedCluster, type Reply } from './cluster.ts';

const objectPath =
  /^\/apis?\/(?<apiVersion>(?<=apis\/)[^/]+\/[^/]+|(?<=api\/)[^/]+)\/(?:namespaces\/[^/]+\/)?(?<plural>[^/]+)(?<name>\/[^/]+)?$/;

/** Any number of simulated members behind one HTTPS port, each under its name as the first step of the path. */
export class SimulatedMembers {
  /** All write requests, whatever their result. */
  writes = 0;
  /** The writes that succeeded. */
  applied = 0;
  readonly #clusters = new Map<string, SimulatedCluster>();
  readonly #documents = new Map<string, Promise<string>>();
  readonly #server;

  private constructor(
    readonly port: number,
    readonly certificate: string,
    key: string,
    private readonly model: Member,
  ) {
    this.#server = createServer({ cert: certificate, key }, (request, response) => void this.#serve(request, response));
    this.#server.keepAliveTimeout = 0;
  }

  /** @param model A real member. Its version, discovery and schemas are read once, and then served for all. */
  static async start(model: Member): Promise<SimulatedMembers> {
    const altNames = [{ type: 7, ip: '127.0.0.1' } as const];
    const { cert, private: key } = await generate([{ name: 'commonName', value: 'simulated' }], {
      keyType: 'ec',
      algorithm: 'sha256',
      extensions: [{ name: 'subjectAltName', altNames }],
    });
    const members = new SimulatedMembers(await freePort(), cert, key, model);
    await once(members.#server.listen({ port: members.port, host: '127.0.0.1', backlog: 8192 }), 'listening');
    return members;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [status, body] = (await this.#answer(request, response)) ?? [];
    if (status) response.writeHead(status).end(body);
  }

  /** Returns no reply for a watch, which writes its own response. */
  async #answer(request: IncomingMessage, response: ServerResponse): Promise<Reply | void> {
    const [, clusterName = '', path = '', search = ''] = /^\/([^/]+)([^?]*)(.*)$/.exec(request.url ?? '') ?? [];
    const { apiVersion = '', plural, name } = objectPath.exec(path)?.groups ?? {};
    if (!plural) return [200, await this.#document(path + search, request.headers.accept)];

    const cluster = this.#clusters.get(clusterName) ?? new SimulatedCluster();
    this.#clusters.set(clusterName, cluster);
    if (request.method === 'GET') {
      const query = new URLSearchParams(search);
      if (query.has('watch')) return cluster.watch(plural, query, response);
      return name ? cluster.get(plural, path) : cluster.list(plural, apiVersion);
    }
    this.writes++;
    if (!request.headers['content-type']?.includes('apply'))
      return refusal(405, 'a simulated member only takes applies');
    const reply = cluster.apply(plural, path, mapAt(parseJson(await text(request))));
    if (reply[0] < 300) this.applied++;
    return reply;
  }

  #document(path: string, accept = ''): Promise<string> {
    const document = this.#documents.get(path) ?? this.model.read(path, accept);
    this.#documents.set(path, document);
    return document;
  }
}
