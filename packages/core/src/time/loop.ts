export interface LoopOptions {
  /** The longest pause between runs. Without it, the task runs only when woken. */
  everyMs?: number | (() => number);
  onError(error: unknown): void;
}

const retryMs = 500;

/**
 * Runs a task when woken, and never twice at once. A wake-up during a run, or a failure, causes another run.
 * The task must work from current state, since many wake-ups may be merged into one run.
 */
export class Loop {
  #running: Promise<void> | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #dueAt = Infinity;
  #stopped = false;

  constructor(
    private readonly task: () => Promise<unknown>,
    private readonly options: LoopOptions,
  ) {}

  /** Runs the task within `afterMs`. */
  wake(afterMs = 0): void {
    const dueAt = performance.now() + afterMs;
    if (dueAt >= this.#dueAt) return;
    this.#dueAt = dueAt;
    if (!this.#running) this.#arm();
  }

  /** Resolves once the current run has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #arm(): void {
    clearTimeout(this.#timer);
    if (this.#stopped || this.#dueAt === Infinity) return;
    const delay = this.#dueAt - performance.now();
    if (delay > 0) this.#timer = setTimeout(() => this.#start(), delay);
    else this.#start();
  }

  #start(): void {
    this.#running = Promise.resolve().then(async () => {
      this.#dueAt = Infinity;
      try {
        if (!this.#stopped) await this.task();
        const { everyMs = Infinity } = this.options;
        this.wake(typeof everyMs === 'number' ? everyMs : everyMs());
      } catch (error) {
        this.#dueAt = performance.now() + retryMs;
        if (!this.#stopped) this.options.onError(error);
      }
      this.#running = undefined;
      this.#arm();
    });
  }
}
