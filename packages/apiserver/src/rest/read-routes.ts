import { Fault, isKind, kinds as wellKnown } from '@flotilla/core';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Backend } from '../backend.ts';
import { isSet, queryOf, stepsOf, wholeNumber } from '../http/request.ts';
import { noSuchPath } from '../http/server.ts';
import { refuseAsBusy } from '../limits/connections.ts';
import { sizeOf } from '../limits/json-chunks.ts';
import type { UnreadResponses } from '../limits/unread-responses.ts';
import { cachedCollection } from './collection.ts';
import { sendDiscovery } from './discovery.ts';
import { listPage, type ReadRequest } from './list.ts';
import { representationFor } from './representation.ts';
import { kindAt, notFound, parseRoute } from './route.ts';
import { scaleView } from './scale.ts';
import { sendLines, watchLines } from './watch.ts';

const longestWatchSeconds = 3600;

/** When kubectl does not find an object, it asks for the Namespace, and prints this answer in place of the first. */
function noNamespace(name: string): Fault {
  return new Fault(
    'NotFound',
    `Namespace/${name} not found. The hub needs none: if you asked for an object in it, that object was not found.`,
  );
}

/** Get, list and watch of every kind, under the paths and conventions of Kubernetes. */
export function readRoutes(server: FastifyInstance, backend: Backend, responses: UnreadResponses): void {
  const watch = async (reply: FastifyReply, readRequest: ReadRequest) => {
    const ending = new AbortController();
    const reserve = (bytes: number) => responses.reserve(reply.raw, bytes);
    reply.raw.on('close', () => ending.abort());
    const lines = await watchLines({ ...readRequest, signal: ending.signal, reserve });
    const seconds = Math.min(wholeNumber(readRequest.query, 'timeoutSeconds') || Infinity, longestWatchSeconds);
    const timer = setTimeout(() => ending.abort(), seconds * 1000);
    reply.hijack();
    reply.raw.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    await sendLines(lines, reply.raw);
    clearTimeout(timer);
  };

  const read = async (request: FastifyRequest, reply: FastifyReply) => {
    const reader = await backend.reader(request);
    const steps = stepsOf(request.url);
    if (steps.length <= 2) return sendDiscovery(request, reply, reader, steps);

    const route = parseRoute(steps);
    const kind = kindAt(reader.kinds, route);
    if (!kind) throw noSuchPath();
    reader.requireReadable(kind, route);
    const query = queryOf(request);
    const form = representationFor(request.headers.accept, { reader, kind, route, query });
    const collection = await (backend.separateCollection?.(kind) ?? cachedCollection(reader, backend.watchCache, kind));
    const readRequest = { reader, collection, kind, route, query, form };
    if (isSet(query, 'watch')) return watch(reply, readRequest);
    if (route.name === undefined) {
      const page = await listPage(readRequest);
      // Checked before the page is serialized, since that takes the most memory.
      return responses.makeRoom(() => sizeOf(page)) ? page : refuseAsBusy(reply);
    }
    const ref = { group: kind.group, kind: kind.kind, namespace: route.namespace ?? '', name: route.name };
    const view = await collection.get(ref);
    const object = view && reader.show(view);
    if (!object) throw isKind(ref, wellKnown.namespace) ? noNamespace(ref.name) : notFound(ref);
    return route.subresource === 'scale' ? scaleView(reader.kinds, object) : form.one(object);
  };

  for (const url of ['/api', '/apis', '/api/*', '/apis/*']) server.get(url, read);
}
