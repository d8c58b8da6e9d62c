import { bodyOf, sendJson } from '@flotilla/apiserver';
import { Fault, parseAs, pullJoinRequestSchema, pullProtocol, type AgentConfig, type Enrolment } from '@flotilla/core';
import { idOfKey, storeFormat, type HubStore } from '@flotilla/store';
import type { FastifyInstance } from 'fastify';
import type { Logger } from 'pino';
import { agentLoginOf, PullTunnels, requireSameFormat } from '../clusters/pull/tunnels.ts';
import { enrol, joinPull, authenticateAgent } from '../clusters/pull/membership.ts';
import { listAgents } from '../status/agents.ts';
import { transact } from '../writes/transaction.ts';
import { writerOf } from './guard.ts';

interface Options {
  store: HubStore;
  /** If absent, pull agents are sent to the address at which the join reached the hub. */
  publicUrl?: URL;
  trust: () => Omit<AgentConfig['hub'], 'url'>;
  log: Logger;
}

/** The list of agents, and all of pull mode. */
export function agentRoutes(server: FastifyInstance, { store, publicUrl, trust, log }: Options): void {
  server.get('/flotilla/v1/agents', async (_request, reply) => sendJson(reply, { items: await listAgents(store) }));

  server.post('/flotilla/v1/join-pull', async (request, reply) => {
    const joining = parseAs(pullJoinRequestSchema, bodyOf(request), 'The join');
    const writer = writerOf(request);
    // A Redis that will not have users made refuses here, before anything is stored.
    await store.pullUsers.requireRights();
    const user = store.pullUsers.newName(joining.name);
    const member = await transact(store, writer, (transaction) => joinPull(transaction, joining, user));
    if (!writer.dryRun) await store.pullUsers.grant(member);
    const config: AgentConfig = {
      apiVersion: 'flotilla.dev/v1alpha1',
      kind: 'AgentConfig',
      cluster: member.name,
      hub: { url: publicUrl?.href.replace(/\/$/, '') ?? `https://${request.host}`, ...trust() },
      redis: { user: member.pull.user, password: member.pull.password },
      dataKey: member.dataKey,
    };
    return sendJson(reply, config);
  });

  server.post(pullProtocol.enrolPath, { bodyLimit: 1024 }, async (request, reply) => {
    const claim = agentLoginOf(request);
    await store.catalog.refresh();
    const cluster = authenticateAgent(store.catalog.current, claim).name;
    const { name, id, dataKey, pull } = await transact(store, { manager: 'agent' }, (transaction) => {
      requireSameFormat(request);
      return enrol(transaction, claim);
    }).catch((error: unknown) => {
      if (error instanceof Fault) log.warn({ cluster, address: request.ip }, `Refused an agent: ${error.message}`);
      throw error;
    });
    const enrolment: Enrolment = {
      address: { name, id },
      storeFormat,
      hub: { name: store.hubName, keyId: store.keyId },
      dataKeyId: idOfKey(dataKey),
      takeOver: pull.takeOver ?? false,
    };
    return sendJson(reply, enrolment);
  });

  const tunnels = new PullTunnels(store, log);
  server.server.on('upgrade', (request, socket, head) => void tunnels.open(request, socket, head));
  server.addHook('preClose', () => tunnels.stop());
}
