import { EventEmitter, once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { parseJson, stringAt } from '@flotilla/core';

/** Each object's `data.settings`, by the object's name. */
type Seen = ReadonlyMap<string | undefined, string | undefined>;

/** What a member's watch has shown so far. */
export class Watch {
  readonly #seen = new Map<string | undefined, string | undefined>();
  readonly #events = new EventEmitter();

  constructor(private readonly body: Readable) {
    const lines = createInterface({ input: body }).on('error', () => {});
    lines.on('close', () => this.#events.emit('change'));
    lines.on('line', (line) => {
      const event = parseJson(line);
      this.#seen.set(stringAt(event, 'object', 'metadata', 'name'), stringAt(event, 'object', 'data', 'settings'));
      this.#events.emit('change');
    });
  }

  async until(holds: (seen: Seen) => boolean): Promise<void> {
    while (!holds(this.#seen)) {
      if (!this.body.readable) throw new Error(`A watch ended after ${this.#seen.size} objects`);
      await once(this.#events, 'change');
    }
  }

  close(): void {
    this.body.on('error', () => {}).destroy();
  }
}
