import type { Codec } from './codec.ts';
import { hubKeys } from './layout.ts';
import { replies } from './redis/connect.ts';
import type { Connection } from './redis/connection.ts';

/** It names its own ID, so that one pass cannot be copied over another. */
interface Sealed {
  id: string;
  holder: string;
}

/** Short-lived stand-ins for a holder, which all hubs share. Redis expires them, and no backup has them. */
export class Passes {
  constructor(
    private readonly redis: Connection,
    private readonly codec: Codec,
  ) {}

  async issue(id: string, holder: string, lifeMs: number): Promise<void> {
    await this.redis.set(hubKeys.pass(id), this.codec.seal({ id, holder } satisfies Sealed), 'PX', lifeMs);
  }

  async holderOf(id: string): Promise<string | undefined> {
    return this.#open(id, await this.redis.get(hubKeys.pass(id)));
  }

  /** Ends a pass. Of all who try at once, one is told its holder. */
  async redeem(id: string): Promise<string | undefined> {
    const key = hubKeys.pass(id);
    const [text] = await replies<[string | null, number]>(this.redis.multi().get(key).del(key));
    return this.#open(id, text);
  }

  #open(id: string, text: string | null): string | undefined {
    const opened = this.codec.unseal<Sealed>(text ?? '');
    return typeof opened === 'object' && opened.id === id ? opened.holder : undefined;
  }
}
