import { bodyOf, sendJson } from '@flotilla/apiserver';
import { explainRequestSchema, keyOf, parseAs, stringifyJson } from '@flotilla/core';
import type { DashboardUser, ObjectEvent, ObjectRef } from '@flotilla/core';
import type { HubStore, Reader } from '@flotilla/store';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { requireReach } from '../access/caller.ts';
import { redactReport } from '../access/reading.ts';
import { createLink, signIn, signOut } from '../access/sessions.ts';
import { clusterDetails } from '../monitoring/dashboard/clusters.ts';
import { sendCompressed } from '../monitoring/dashboard/compressed.ts';
import { TemplateStateCache } from '../monitoring/dashboard/template-states.ts';
import { LoadHistory } from '../monitoring/dashboard/load.ts';
import { fleetSummary } from '../monitoring/dashboard/summary.ts';
import { bearerOf, callerOf } from './guard.ts';

const prefix = '/flotilla/v1/dashboard';

const signInSchema = z.strictObject({ secret: z.string() });
const loadSchema = z.strictObject({ clusters: z.array(z.string()).max(1000) });
const eventsSchema = explainRequestSchema.pick({ object: true });

function eventsOf(reader: Reader, object: ObjectRef): ObjectEvent[] {
  return reader
    .find('events', 'template', keyOf(object))
    .sort((a, b) => b.version - a.version)
    .map(({ id, cluster, reason, message, count, lastAt }) => ({ id, cluster, reason, message, count, lastAt }));
}

/** Signing in, and the summaries that the page reads. For all else it uses the routes of the command. */
export function dashboardRoutes(server: FastifyInstance, { catalog, sessions, hubName }: HubStore): void {
  const templateStates = new TemplateStateCache();
  const load = new LoadHistory(catalog.current, Date.now());
  const unsubscribe = catalog.subscribe({
    changed: (changes) => load.follow(changes, Date.now()),
    reset: () => load.recount(catalog.current, Date.now()),
  });
  server.addHook('onClose', async () => unsubscribe());

  const route = (method: 'GET' | 'POST', path: string, answer: (request: FastifyRequest) => object | Promise<object>) =>
    server.route({
      method,
      url: `${prefix}/${path}`,
      handler: async (request, reply) => {
        // Without Redis this fails, so the page never takes old news for new.
        await catalog.refresh();
        const report = redactReport(callerOf(request), await answer(request));
        return sendCompressed(reply.header('cache-control', 'no-store'), 'application/json', stringifyJson(report));
      },
    });

  server.post(`${prefix}/sign-in`, { bodyLimit: 1024 }, async (request, reply) =>
    sendJson(reply, await signIn(sessions, parseAs(signInSchema, bodyOf(request), 'The sign-in').secret)),
  );
  route('POST', 'link', (request) => createLink(sessions, bearerOf(request)));
  route('POST', 'sign-out', (request) => signOut(sessions, bearerOf(request)).then(() => ({})));

  route('GET', 'user', (request): DashboardUser => {
    const { name, role, namespaces } = callerOf(request);
    return { hub: hubName, name, role, namespaces };
  });
  route('GET', 'fleet', (request) => fleetSummary(catalog.current, callerOf(request), templateStates));
  route('GET', 'clusters', () => ({ items: clusterDetails(catalog.current) }));
  route('POST', 'load', (request) =>
    load.report(parseAs(loadSchema, bodyOf(request), 'The request').clusters, Date.now()),
  );
  route('POST', 'events', (request) => {
    const { object } = parseAs(eventsSchema, bodyOf(request), 'The request');
    requireReach(callerOf(request), object);
    return { items: eventsOf(catalog.current, object) };
  });
}
