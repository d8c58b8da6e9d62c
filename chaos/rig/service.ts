import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { sleep } from '@flotilla/core';
import { Child } from '@flotilla/sandbox';
import type { Process } from '../faults/inject.ts';

const startTimeoutMs = 120_000;

/** A program that can be killed and started again. All its runs share one log. */
export class Service implements Process {
  readonly #log: string;
  /** Set while the program should be running. */
  #child: Child | undefined;

  /** @param readyText What it prints once it serves. */
  constructor(
    readonly name: string,
    private readonly command: string[],
    private readonly readyText: string,
    directory: string,
  ) {
    this.#log = join(directory, `${name}.log`);
  }

  /** Whether the program has exited without a call to `stop`. */
  get hasCrashed(): boolean {
    return this.#child?.running === false;
  }

  /** All that its runs have printed. */
  output(): string {
    return readFileSync(this.#log, 'utf8');
  }

  /** Retries as a supervisor would, since a hub or an agent cannot start while Redis is unreachable. */
  async start(): Promise<void> {
    const deadline = performance.now() + startTimeoutMs;
    for (;;) {
      try {
        return await this.#startOnce();
      } catch (error) {
        if (performance.now() > deadline) throw error;
        await sleep(500);
      }
    }
  }

  async stop(): Promise<void> {
    if (this.hasCrashed) throw new Error(`${this.name} has ended by itself. See ${this.#log}`);
    const child = this.#child;
    this.#child = undefined;
    await child?.stop();
  }

  freeze(): void {
    this.#child?.signal('SIGSTOP');
  }

  thaw(): void {
    this.#child?.signal('SIGCONT');
  }

  async #startOnce(): Promise<void> {
    const from = statSync(this.#log, { throwIfNoEntry: false })?.size ?? 0;
    const child = new Child({ title: this.name, command: this.command, log: this.#log });
    await child.waitUntilReady(async () => readFileSync(this.#log).includes(this.readyText, from));
    this.#child = child;
  }
}
