import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findPrograms, freePort } from '@flotilla/sandbox';
import { onTestFinished } from 'vitest';
import { generateKey } from '../codec.ts';
import { HubStore } from '../hub-store.ts';
import { connect } from './connect.ts';

/** Starts redis-server on a free port, to end with the test. */
async function startServer(lines: string[], flags: string[] = []) {
  const [programs, port, dir] = await Promise.all([
    findPrograms(['redis-server']),
    freePort(),
    mkdtemp(join(tmpdir(), 'flotilla-redis-')),
  ]);
  const file = join(dir, 'redis.conf');
  await writeFile(file, ['bind 127.0.0.1', `port ${port}`, `dir ${dir}`, ...lines].join('\n'));
  // Past a limit on file size, a write then fails as it does on a full disk.
  const child = spawn('sh', ['-c', 'trap "" XFSZ; exec "$0" "$@"', programs['redis-server'], file, ...flags], {
    stdio: 'ignore',
  });
  const exited = once(child, 'exit');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(() => kill().then(() => rm(dir, { recursive: true })));

  const redis = await connect(`redis://127.0.0.1:${port}`);
  onTestFinished(() => redis.disconnect());
  return { redis, kill, child, port };
}

/** A real sentinel for one test, which knows the Redis at this port as `main`. */
export function sentinelForTest(masterPort: number, lines: string[] = []) {
  return startServer([`sentinel monitor main 127.0.0.1 ${masterPort} 1`, ...lines], ['--sentinel']);
}

/** A real Redis for one test, a connection to it, and a way to open hubs' stores on it. */
export async function redisForTest(settings = {}) {
  const all = { save: '""', appendonly: 'yes', appendfsync: 'always', ...settings };
  const server = await startServer(Object.entries(all).map(([name, value]) => `${name} ${value}`));
  const options = { redisUrl: `redis://127.0.0.1:${server.port}`, key: generateKey(), hubName: 'flotilla' };
  const open = async (overrides = {}) => {
    const store = await HubStore.open({ ...options, ...overrides });
    onTestFinished(() => store.close());
    return store;
  };
  return { ...server, options, open };
}

export const audited = (action: string, outcome = 'done') => ({ time: '2026-01-02T03:04:05Z', action, outcome });

/** The actions in a hub's audit log, oldest first. */
export async function auditActions(hub: HubStore, outcome = 'done') {
  const actions = [];
  for await (const { entry } of hub.audit.newestFirst(outcome)) actions.unshift(entry.action);
  return actions;
}
