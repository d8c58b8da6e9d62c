import { Fault, isKind, kinds as wellKnown } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { requireReadable, shownTo } from '../../../hub/src/access/reading.ts';
import { refuseForNow } from '../limits/connections.ts';
import type { Outbox } from '../limits/unread-responses.ts';
import { sizeOf } from '../limits/json-chunks.ts';
import { isHelm, kindsForHelm } from '../../../hub/src/views/helm-discovery.ts';
import { KindRegistry } from '../../../hub/src/kinds/registry.ts';
import type { History } from '../watch-cache.ts';
import { getView } from '../../../hub/src/views/views.ts';
import { sendDiscovery } from './discovery.ts';
import { callerOf } from '../../../hub/src/api/guard.ts';
import { listPage, wholeNumber, type Reading } from './list.ts';
import { representationFor } from './representation.ts';
import { isSet, queryOf, sendJson } from '../http/request.ts';
import { kindAt, noSuchPath, parseRoute, stepsOf } from './route.ts';
import { scaleView } from './scale.ts';
import { sendLines, watchLines } from './watch.ts';
import { notFound } from './update.ts';

const longestWatchSeconds = 3600;

/** When kubectl does not find an object, it asks for the Namespace, and prints this answer in place of the first. */
function noNamespace(name: string): Fault {
  return new Fault(
    'NotFound',
    `Namespace/${name} not found. The hub needs none: if you asked for an object in it, that object was not found.`,
  );
}

/** Get, list and watch of every kind, under the paths and conventions of Kubernetes. */
export function readRoutes(server: FastifyInstance, store: HubStore, history: History, outbox: Outbox): void {
  const { catalog } = store;

  const watch = async (reply: FastifyReply, reading: Reading) => {
    const ending = new AbortController();
    const lines = watchLines({
      ...reading,
      catalog,
      history,
      signal: ending.signal,
      hold: (bytes) => outbox.hold(reply.raw, bytes),
    });
    const seconds = Math.min(wholeNumber(reading.query, 'timeoutSeconds') || Infinity, longestWatchSeconds);
    const timer = setTimeout(() => ending.abort(), seconds * 1000);
    reply.hijack();
    reply.raw.on('close', () => ending.abort());
    reply.raw.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    await sendLines(lines, reply.raw);
    clearTimeout(timer);
  };

  const read = async (request: FastifyRequest, reply: FastifyReply) => {
    await catalog.refresh();
    const kinds = new KindRegistry(catalog.current);
    const steps = stepsOf(request.url);
    if (steps.length <= 2) {
      const shown = isHelm(request.headers['user-agent']) ? kindsForHelm(kinds.all(), catalog.current) : kinds.all();
      return sendDiscovery(request, reply, shown, steps);
    }

    const route = parseRoute(steps);
    const kind = kindAt(kinds, route);
    if (!kind) throw noSuchPath();
    const caller = callerOf(request);
    requireReadable(caller, { ...kind, namespace: route.namespace, name: route.name });
    const query = queryOf(request);
    const form = representationFor(request.headers.accept, { catalog, kind, route, query });
    const reading = { kind, route, caller, query, form };
    if (isSet(query, 'watch')) return watch(reply, reading);
    if (route.name === undefined) {
      const page = listPage(catalog.current, reading);
      // Asked before the page becomes text, since that takes the most memory.
      return outbox.makeRoom(() => sizeOf(page)) ? sendJson(reply, page) : refuseForNow(reply);
    }
    const ref = { group: kind.group, kind: kind.kind, namespace: route.namespace ?? '', name: route.name };
    const view = getView(catalog.current, ref);
    const object = view && shownTo(caller, view);
    if (!object) throw isKind(ref, wellKnown.namespace) ? noNamespace(ref.name) : notFound(ref);
    if (route.subresource === 'scale') return sendJson(reply, scaleView(catalog.current, object));
    return sendJson(reply, form.one(object));
  };

  for (const url of ['/api', '/apis', '/api/*', '/apis/*']) server.get(url, read);
}
