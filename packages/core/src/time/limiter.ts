/**
 * Lets a few callers proceed in each turn of the event loop, so that a process stays responsive while it does
 * something for a thousand clusters. There is no slot to release, so a slow caller delays no other.
 */
export class Limiter {
  #passed = 0;
  readonly #waiting: (() => void)[] = [];
  readonly #yielding: (() => void)[] = [];

  constructor(private readonly perTurn: number) {}

  /** Whether any caller waits for a later turn. */
  get isBusy(): boolean {
    return this.#waiting.length + this.#yielding.length > 0;
  }

  async pass(): Promise<void> {
    if (this.#passed === 0) setTimeout(() => this.#nextTurn());
    if (this.#passed < this.perTurn) this.#passed++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
  }

  /** Passes in a turn that the other callers leave room in, and one at a time, since it may bring many of those. */
  passLast(): Promise<void> {
    return this.isBusy ? new Promise((resolve) => this.#yielding.push(resolve)) : this.pass();
  }

  #nextTurn(): void {
    const group = this.#waiting.splice(0, this.perTurn);
    if (group.length === 0) group.push(...this.#yielding.splice(0, 1));
    this.#passed = group.length;
    if (group.length > 0) setTimeout(() => this.#nextTurn());
    for (const release of group) release();
  }
}
