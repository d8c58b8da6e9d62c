/**
 * Lets a few callers proceed in each turn of the event loop, so that a process stays responsive while it does
 * something for a thousand clusters. There is no slot to release, so a slow caller delays no other.
 */
export class Limiter {
  #passed = 0;
  readonly #waiting: (() => void)[] = [];

  constructor(private readonly perTurn: number) {}

  async pass(): Promise<void> {
    if (this.#passed === 0) setTimeout(() => this.#nextTurn());
    if (this.#passed < this.perTurn) this.#passed++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
  }

  #nextTurn(): void {
    const group = this.#waiting.splice(0, this.perTurn);
    this.#passed = group.length;
    if (group.length > 0) setTimeout(() => this.#nextTurn());
    for (const release of group) release();
  }
}
