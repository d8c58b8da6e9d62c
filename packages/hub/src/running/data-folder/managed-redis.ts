import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Fault, Loop, messageOf, pollFor } from '@flotilla/core';
import { redisAnswers, redisIsReady, shutDownRedis } from '@flotilla/store';
import type { Logger } from 'pino';
import { readIfPresent, readOrCreate, writePrivate } from './files.ts';

/** Picks a port below the range for outgoing connections, so that it is still free at the next start. */
async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(10_000, 20_000);
    const server = createServer().listen(port, '127.0.0.1');
    const isFree = await once(server, 'listening').then(Boolean, () => false);
    await new Promise((resolve) => server.close(resolve));
    if (isFree) return port;
  }
}

/**
 * The Redis that a hub runs for itself: on loopback, with a password, and syncing before it answers. Its address is
 * saved, so that agents find it again, and a hub that was killed adopts the Redis that it left running.
 */
export class ManagedRedis {
  #child: ChildProcess | undefined;
  #hasRun = false;
  readonly #supervisor: Loop;

  private constructor(
    readonly url: string,
    private readonly folder: string,
    private readonly findProgram: () => Promise<string>,
    private readonly log: Logger,
  ) {
    this.#supervisor = new Loop(() => this.#ensureRunning(), {
      everyMs: 1000,
      onError: (error) => log.error(messageOf(error)),
    });
  }

  static async start(folder: string, findProgram: () => Promise<string>, log: Logger): Promise<ManagedRedis> {
    const newUrl = async () => `redis://:${randomBytes(24).toString('hex')}@127.0.0.1:${await freePort()}`;
    const redis = new ManagedRedis(await readOrCreate(join(folder, 'url'), newUrl), folder, findProgram, log);
    await redis.#ensureRunning();
    redis.#hasRun = true;
    redis.#supervisor.wake(1000);
    return redis;
  }

  /** Stops supervising Redis and leaves it running, for another hub on the same data folder. */
  leave(): Promise<void> {
    return this.#supervisor.stop();
  }

  /** @param evenIfFound Also stop an adopted Redis. A hub that failed to start must not: another hub may use it. */
  async stop(evenIfFound: boolean): Promise<void> {
    await this.#supervisor.stop();
    if (!this.#child && !evenIfFound) return;
    await shutDownRedis(this.url);
    await pollFor(() => !this.#child || undefined, 10_000, 10);
  }

  async #ensureRunning(): Promise<void> {
    if (this.#child || (await redisAnswers(this.url))) return;
    if (this.#hasRun)
      this.log.error(`The hub's Redis has stopped, and is started again. Its log ends:\n${await this.#logTail()}`);
    const { port, password } = new URL(this.url);
    const settings = [
      'bind 127.0.0.1',
      `port ${port}`,
      `requirepass ${password}`,
      'appendonly yes',
      'appendfsync always',
      'maxmemory-policy noeviction',
      'save ""',
      // A cluster's hashes of Works, records and reports then have no overhead for each entry.
      'hash-max-listpack-value 1024',
      'logfile redis.log',
    ];
    // Skip an unneeded write, so that Redis can still start and serve reads on a full disk.
    const [file, text] = [join(this.folder, 'redis.conf'), `${settings.join('\n')}\n`];
    if ((await readIfPresent(file)) !== text) await writePrivate(file, text);

    const child = spawn(await this.findProgram(), ['redis.conf'], { cwd: this.folder, stdio: 'ignore' });
    await once(child, 'spawn');
    this.#child = child.once('exit', () => (this.#child = undefined));
    // No timeout: loading time grows with the data, and a Redis that cannot start exits.
    const outcome = async () => (this.#child ? (await redisIsReady(this.url)) || undefined : false);
    if (await pollFor(outcome, Infinity, 20)) return;
    throw new Fault(
      'ServiceUnavailable',
      `The hub's Redis did not start:\n${await this.#logTail()}\nIf another program has port ${port}, delete ${join(this.folder, 'url')} to get a new one.`,
    );
  }

  async #logTail(): Promise<string> {
    return (await readIfPresent(join(this.folder, 'redis.log')))?.trim().split('\n').slice(-3).join('\n') ?? '';
  }
}
