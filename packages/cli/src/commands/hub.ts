import { startHub } from '@flotilla/hub';
import { defaultDataDir, type LogFlags, type OutputFlags } from '../flags.ts';
import { report, shellWord } from '../output/print.ts';
import { findRedis } from '../programs.ts';
import { createLogger, runUntil, stopSignal } from '../service.ts';

interface Flags extends OutputFlags, LogFlags {
  dataDir: string;
  listen: { host: string; port: number };
  redis?: string;
  name?: string;
  keyFile?: string;
  publicUrl?: URL;
  agents: boolean;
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
    agents,
    redis,
    log: createLogger(flags.logLevel),
  });
  report(flags, { url: hub.url, kubeconfig: hub.kubeconfig }, () => [
    `The hub is serving at ${hub.url}`,
    dataDir === defaultDataDir
      ? `Its kubeconfig is ${hub.kubeconfig}`
      : `To use it: export FLOTILLA_KUBECONFIG=${shellWord(hub.kubeconfig)}`,
  ]);
  await runUntil(signal, hub);
}
