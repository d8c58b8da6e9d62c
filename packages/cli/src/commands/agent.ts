import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { startAgent } from '@flotilla/agent';
import { DataFolder } from '@flotilla/hub';
import { describeRedis } from '@flotilla/store';
import type { LogFlags, OutputFlags } from '../flags.ts';
import { report } from '../output/print.ts';
import { createLogger, runUntil, stopSignal } from '../service.ts';

export async function run(flags: OutputFlags & LogFlags & { dataDir: string; cluster?: string[] }): Promise<void> {
  const signal = stopSignal();
  const store = await new DataFolder(flags.dataDir).storeOptions();
  const id = `agent-${randomBytes(3).toString('hex')}@${hostname()}`;
  const agent = await startAgent({ ...store, id, clusters: flags.cluster ?? [], log: createLogger(flags.logLevel) });
  const redis = describeRedis(store.redisUrl);
  report(flags, { id, redis }, () => [`${id} is running, on ${redis}`]);
  await runUntil(signal, agent);
}
