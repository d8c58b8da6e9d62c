import { hostname } from 'node:os';
import { startAgent, startPullAgent, type Agent, type LocalCluster } from '@flotilla/agent';
import { Fault } from '@flotilla/core';
import { describeRedis } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import { readAgentConfig } from '../files/agent-config.ts';
import { printResult, type OutputFlags } from '../output/print.ts';
import { createLogger, runUntil, stopSignal, serveProbes, type LogFlags } from '../services/lifecycle.ts';

interface Flags extends OutputFlags, LogFlags, LocalCluster {
  dataDir: string;
  cluster?: string[];
  config?: string;
  probeListen?: { host: string; port: number };
}

export async function run(flags: Flags): Promise<void> {
  const signal = stopSignal();
  const id = `agent-${uuid().slice(0, 6)}@${hostname()}`;
  let agent: Agent | undefined;
  if (flags.probeListen) await serveProbes(flags.probeListen, () => !signal.aborted && Boolean(agent?.isConnected()));
  agent = await (flags.config === undefined ? push(id, flags) : pull(id, flags.config, flags));
  await runUntil(signal, agent);
}

async function push(id: string, flags: Flags): Promise<Agent> {
  if ((flags.clusterKubeconfig ?? flags.clusterContext ?? flags.serviceAccountDir ?? flags.namespace) !== undefined)
    throw new Fault(
      'BadRequest',
      "Only a pull agent takes a cluster's credentials or namespaces. Give --config FILE too.",
    );
  const { DataFolder } = await import('@flotilla/hub');
  const store = await new DataFolder(flags.dataDir).storeOptions();
  const agent = await startAgent({ ...store, id, clusters: flags.cluster ?? [], log: createLogger(flags.logLevel) });
  const redis = describeRedis(store.redisUrl);
  printResult(flags, { id, redis }, () => [`${id} is running, on ${redis}`]);
  return agent;
}

async function pull(id: string, file: string, flags: Flags): Promise<Agent> {
  const config = await readAgentConfig(file);
  const { cluster, hub } = config;
  const other = flags.cluster?.find((name) => name !== cluster);
  if (other) throw new Fault('BadRequest', `${file} is for ${cluster}, and cannot serve ${other}.`);
  const agent = await startPullAgent({ ...flags, id, config, log: createLogger(flags.logLevel) });
  printResult(flags, { id, cluster, hub: hub.url }, () => [
    `${id} is running, for ${cluster} of the hub at ${hub.url}`,
  ]);
  return agent;
}
