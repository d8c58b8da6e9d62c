import type { ChainableCommander } from 'ioredis';
import type { Connection } from './connection.ts';
import { replies } from './pipelines.ts';

/**
 * A MULTI that is sent in pieces, so that this process neither holds all its commands nor stops for long to encode them.
 * Nothing else may use the connection meanwhile.
 */
export class LongTransaction {
  /** Takes the commands of the next piece. */
  commands: ChainableCommander;
  readonly #connects: number;

  constructor(private readonly redis: Connection) {
    this.#connects = redis.connects;
    // ioredis's own `multi` would send nothing before `exec`.
    this.commands = redis.pipeline().call('MULTI');
  }

  /** Sends the commands so far. If this throws, the transaction must be discarded. */
  async flush(): Promise<void> {
    await this.#send();
    this.commands = this.redis.pipeline();
  }

  /** False if a watched key has changed. */
  async commit(): Promise<boolean> {
    // For `exec` in lower case, ioredis expects all the transaction's commands in the same pipeline.
    this.commands.call('EXEC');
    const results = (await this.#send()).at(-1);
    if (!Array.isArray(results)) return false;
    for (const result of results) if (result instanceof Error) throw result;
    return true;
  }

  /** Ends the transaction if it is still open. A broken connection has ended it already. */
  discard(): void {
    this.redis.call('DISCARD').catch(() => {});
  }

  #send(): Promise<unknown[]> {
    // On a new connection there is no MULTI, and each command would run at once.
    if (this.redis.connects !== this.#connects) throw new Error('the connection broke during the commit');
    return replies(this.commands);
  }
}
