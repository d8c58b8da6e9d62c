import type { Connection } from '../redis/connection.ts';

/** Tells an agent which of its clusters have jobs, over one connection for them all. */
export class JobNotifications {
  readonly #listeners = new Map<string, () => void>();

  /** @param redis A dedicated connection. */
  constructor(private readonly redis: Connection) {
    redis.on('message', (channel: string) => this.#listeners.get(channel)?.());
    // Notifications may have been missed while the connection was down.
    redis.on('ready', () => this.#listeners.forEach((listener) => listener()));
  }

  /** Does nothing if this listener is there already. */
  async listen(channel: string, listener: () => void): Promise<void> {
    if (this.#listeners.get(channel) === listener) return;
    await this.redis.subscribe(channel);
    this.#listeners.set(channel, listener);
  }

  async unlisten(channel: string, listener: () => void): Promise<void> {
    if (this.#listeners.get(channel) !== listener) return;
    this.#listeners.delete(channel);
    await this.redis.unsubscribe(channel).catch(() => {});
  }

  /** A connection that only listens would never find out that the other end has gone. */
  probe(): void {
    this.redis.ping().catch(() => {});
  }
}
