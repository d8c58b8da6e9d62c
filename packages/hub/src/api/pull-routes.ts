import { Fault, pullJoinRequestSchema, pullProtocol, type AgentConfig, type Enrolment } from '@flotilla/core';
import { idOfKey, storeFormat } from '@flotilla/store';
import type { Logger } from 'pino';
import { hideStoreFailure } from '../access/store-failures.ts';
import { authenticateAgent, enrol, joinPull } from '../clusters/pull/membership.ts';
import { agentLoginOf, PullTunnels, requireSameFormat } from '../clusters/pull/tunnels.ts';
import { transact } from '../writes/transaction.ts';
import type { Routes } from './routes.ts';

/**
 * All of pull mode: the join, the agent's enrolment, and its tunnel to Redis.
 * @param addressOf How an agent is to reach and trust the hub, given the host at which the join arrived.
 */
export function pullRoutes(routes: Routes, log: Logger, addressOf: (host: string) => AgentConfig['hub']): void {
  const { server, store } = routes;

  routes.post('join-pull', async (call): Promise<AgentConfig> => {
    const joining = call.body(pullJoinRequestSchema, 'The join');
    const { writer } = call;
    // If Redis does not let the hub create users, this fails before anything is stored.
    await store.pullUsers.requireRights();
    const user = store.pullUsers.newName(joining.name);
    const member = await transact(store, writer, (transaction) => joinPull(transaction, joining, user));
    if (!writer.dryRun) await store.pullUsers.grant(member);
    return {
      apiVersion: 'flotilla.dev/v1alpha1',
      kind: 'AgentConfig',
      cluster: member.name,
      hub: addressOf(call.request.host),
      redis: { user: member.pull.user, password: member.pull.password },
      dataKey: member.dataKey,
    };
  });

  server.post(pullProtocol.enrolPath, { bodyLimit: 1024 }, async (request): Promise<Enrolment> => {
    const login = agentLoginOf(request);
    await store.catalog.refresh().catch(hideStoreFailure);
    const cluster = authenticateAgent(store.catalog.current, login).name;
    const enrolAgent = async () => {
      requireSameFormat(request);
      return transact(store, { manager: 'agent' }, (transaction) => enrol(transaction, login)).catch(hideStoreFailure);
    };
    const { name, id, dataKey, pull } = await enrolAgent().catch((error: unknown) => {
      if (error instanceof Fault) log.warn({ cluster, address: request.ip }, `Refused an agent: ${error.message}`);
      throw error;
    });
    return {
      address: { name, id },
      storeFormat,
      hub: { name: store.hubName, keyId: store.keyId },
      dataKeyId: idOfKey(dataKey),
      takeOver: pull.takeOver ?? false,
    };
  });

  const tunnels = new PullTunnels(store, log);
  server.server.on('upgrade', (request, socket, head) => void tunnels.open(request, socket, head));
  server.addHook('preClose', () => tunnels.stop());
}
