import { explainRequestSchema, limits, liveRequestSchema, statusRequestSchema } from '@flotilla/core';
import type { FastifyReply } from 'fastify';
import { redactReport } from '../access/reading.ts';
import { statusFor } from '../access/selecting.ts';
import { explain } from '../inspecting/explain.ts';
import { listLive } from '../inspecting/live.ts';
import { KindRegistry } from '../kinds/registry.ts';
import { listAgents } from '../status/agents.ts';
import { encodeStatus } from '../status/encode.ts';
import { awaitScheduler } from '../status/fleet-status.ts';
import { SettledStatuses } from '../status/settled-statuses.ts';
import type { Call, Routes } from './routes.ts';

/** Reads of the fleet's state: kinds, agents, status, explanations and live objects. */
export function statusRoutes(routes: Routes): void {
  const { store } = routes;
  routes.get('kinds', async (call) => ({ kinds: new KindRegistry(await call.state()).all() }));
  routes.get('agents', async () => ({ items: await listAgents(store) }));

  const settled = new SettledStatuses(store.catalog);
  const sendStatus = async (call: Call, reply: FastifyReply) => {
    const selection = call.body(statusRequestSchema);
    const asOf = await awaitScheduler(store.catalog, selection);
    const status = statusFor(store.catalog.current, call.caller, selection, { settled, asOf });
    const report = redactReport(call.caller, status);
    return report === status ? reply.type('application/json').send(encodeStatus(status)) : report;
  };
  routes.postUnredacted('status', sendStatus, limits.applyBytes);

  routes.post('explain', async (call) => {
    const question = call.body(explainRequestSchema);
    await awaitScheduler(store.catalog, { objects: [question.object] });
    return explain(store.catalog.current, call.caller, question);
  });

  // The reply holds only the caller's own objects, whose text must stay as it is.
  routes.postUnredacted('live', (call) => listLive(store, call.caller, call.body(liveRequestSchema)));
}
