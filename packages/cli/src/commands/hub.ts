import { Fault } from '@flotilla/core';
import { startHub } from '@flotilla/hub';
import { dashboardFolder } from '../dashboard.ts';
import { defaultDataDir } from '../data-dir.ts';
import { printResult, shellQuote, type OutputFlags } from '../output/print.ts';
import { findRedis } from '../services/find-redis.ts';
import { createLogger, runUntil, stopSignal, type LogFlags } from '../services/lifecycle.ts';

interface Flags extends OutputFlags, LogFlags {
  dataDir: string;
  listen: { host: string; port: number };
  redis?: string;
  redisReplicas?: number;
  redisAcceptLoss?: boolean;
  name?: string;
  keyFile?: string;
  publicUrl?: URL;
  tlsCert?: string;
  tlsKey?: string;
  tlsCa?: string;
  agents: boolean;
}

function certificateFiles({ tlsCert: cert, tlsKey: key, tlsCa: ca }: Flags) {
  if (cert !== undefined && key !== undefined) return { cert, key, ca };
  if ((cert ?? key ?? ca) === undefined) return undefined;
  throw new Fault('BadRequest', 'A certificate of your own needs both --tls-cert and --tls-key.');
}

export async function run(flags: Flags): Promise<void> {
  const { dataDir, listen, name, keyFile, publicUrl, agents } = flags;
  const signal = stopSignal();
  const redis = flags.redis === undefined ? { findProgram: findRedis } : { url: flags.redis };
  const hub = await startHub({
    dataDir,
    ...listen,
    name,
    keyFile,
    publicUrl,
    tls: certificateFiles(flags),
    agents,
    dashboardFolder,
    redis,
    redisReplicas: flags.redisReplicas,
    redisAcceptLoss: flags.redisAcceptLoss,
    log: createLogger(flags.logLevel),
  });
  printResult(flags, { url: hub.url, kubeconfig: hub.kubeconfig }, () => [
    `The hub is serving at ${hub.url}`,
    dataDir === defaultDataDir
      ? `Its kubeconfig is ${hub.kubeconfig}`
      : `To use it: export FLOTILLA_KUBECONFIG=${shellQuote(hub.kubeconfig)}`,
  ]);
  await runUntil(signal, hub);
}
