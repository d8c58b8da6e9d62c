import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Fault, listAt, mapAt, type KindInfo, type Resource } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { KindRegistry } from '../kinds/registry.ts';
import { isReadOnly } from '../kinds/writable.ts';
import type { History } from '../views/history.ts';
import { getView } from '../views/views.ts';
import { checkExpressions } from '../writes/expressions.ts';
import { transact, type Transaction } from '../writes/transaction.ts';
import { discoveryDocument } from './discovery.ts';
import { listPage, wholeNumber } from './list.ts';
import { bodyOf, isSet, mediaTypeOf, queryOf, sendJson, writerOf } from './request.ts';
import { kindAt, noSuchPath, parseRoute, stepsOf, type Route } from './route.ts';
import { watchLines } from './watch.ts';
import { create, notFound, patch, remove, replace } from './writes.ts';

const longestWatchSeconds = 3600;

function refAt(kind: KindInfo | undefined, { name, namespace = '' }: Route) {
  if (name === undefined) throw new Fault('MethodNotAllowed', 'This method needs the path of one object.');
  if (!kind) throw noSuchPath();
  return { group: kind.group, kind: kind.kind, namespace, name };
}

/** Every kind, under the paths and conventions of Kubernetes. */
export function kubernetesRoutes(server: FastifyInstance, store: HubStore, history: History): void {
  const { catalog } = store;

  const watch = async (reply: FastifyReply, kind: KindInfo, route: Route, query: URLSearchParams) => {
    const ending = new AbortController();
    const lines = watchLines({ catalog, history, kind, route, query, signal: ending.signal });
    const seconds = Math.min(wholeNumber(query, 'timeoutSeconds') || Infinity, longestWatchSeconds);
    const timer = setTimeout(() => ending.abort(), seconds * 1000);
    reply.hijack();
    reply.raw.on('close', () => ending.abort());
    reply.raw.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    // It fails when the client goes away, which is how most watches end.
    await pipeline(Readable.from(lines), reply.raw).catch(() => {});
    clearTimeout(timer);
  };

  const read = async (request: FastifyRequest, reply: FastifyReply) => {
    await catalog.refresh();
    const kinds = new KindRegistry(catalog.current);
    const steps = stepsOf(request.url);
    if (steps.length <= 2) return sendJson(reply, discoveryDocument(kinds.all(), steps[0], steps[1]));

    const route = parseRoute(steps);
    const kind = kindAt(kinds, route);
    if (!kind) throw noSuchPath();
    const query = queryOf(request);
    if (isSet(query, 'watch')) return watch(reply, kind, route, query);
    if (route.name === undefined) return sendJson(reply, listPage(catalog.current, kind, route, query));
    const view = getView(catalog.current, refAt(kind, route));
    if (!view) throw notFound(refAt(kind, route));
    return sendJson(reply, view.render());
  };

  const write = async (request: FastifyRequest, reply: FastifyReply) => {
    const route = parseRoute(stepsOf(request.url));
    if (request.method === 'PATCH' && mediaTypeOf(request) !== 'application/merge-patch+json') {
      throw new Fault(
        'UnsupportedMediaType',
        'The hub takes only merge patches: application/merge-patch+json, or kubectl patch --type merge.',
      );
    }
    const body = bodyOf(request);
    await checkExpressions([body], route.group);
    const change = (transaction: Transaction): Resource => {
      const kind = kindAt(new KindRegistry(transaction.draft), route);
      if (kind && isReadOnly(kind))
        throw new Fault('MethodNotAllowed', `${kind.kind} is read-only; the hub writes these itself.`);
      if (request.method === 'POST' && route.name === undefined) return create(transaction, route, body);
      const ref = refAt(kind, route);
      if (request.method === 'PUT') return replace(transaction, route, body);
      if (request.method === 'PATCH') return patch(transaction, route, ref, body);
      if (request.method === 'DELETE')
        return remove(transaction, ref, { ...Object.fromEntries(queryOf(request)), ...mapAt(body) });
      throw new Fault('MethodNotAllowed', 'POST needs the path of a collection.');
    };
    // A DELETE carries its options in its body.
    const writer = writerOf(request);
    const dryRun = writer.dryRun || (request.method === 'DELETE' && listAt(body, 'dryRun').length > 0);
    return sendJson(reply, await transact(store, { ...writer, dryRun }, change), request.method === 'POST' ? 201 : 200);
  };

  for (const url of ['/api', '/apis', '/api/*', '/apis/*']) server.get(url, read);
  for (const url of ['/api/*', '/apis/*'])
    server.route({ method: ['POST', 'PUT', 'PATCH', 'DELETE'], url, handler: write });
}
