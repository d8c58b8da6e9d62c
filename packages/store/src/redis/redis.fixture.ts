import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findPrograms, freePort } from '@flotilla/sandbox';
import { onTestFinished } from 'vitest';
import { generateKey } from '../codec.ts';
import { HubStore } from '../hub-store.ts';
import { connect } from './connect.ts';

/** A real Redis for one test, a connection to it, and a way to open hubs' stores on it. */
export async function redisForTest(settings = {}) {
  const [programs, port, dir] = await Promise.all([
    findPrograms(['redis-server']),
    freePort(),
    mkdtemp(join(tmpdir(), 'flotilla-redis-')),
  ]);
  const flags = Object.entries({
    bind: '127.0.0.1',
    port,
    dir,
    save: '',
    appendonly: 'yes',
    appendfsync: 'always',
    ...settings,
  });
  const args = flags.flatMap(([name, value]) => [`--${name}`, ...String(value).split(' ')]);
  // Past a limit on file size, a write then fails as it does on a full disk.
  const child = spawn('sh', ['-c', 'trap "" XFSZ; exec "$0" "$@"', programs['redis-server'], ...args], {
    stdio: 'ignore',
  });
  const exited = once(child, 'exit');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(() => kill().then(() => rm(dir, { recursive: true })));

  const options = { redisUrl: `redis://127.0.0.1:${port}`, key: generateKey(), hubName: 'flotilla' };
  const redis = await connect(options.redisUrl);
  onTestFinished(() => redis.disconnect());
  const open = async (overrides = {}) => {
    const store = await HubStore.open({ ...options, ...overrides });
    onTestFinished(() => store.close());
    return store;
  };
  return { redis, options, open, kill, child, port };
}
