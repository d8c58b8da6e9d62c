/** This many clusters keep an agent's CPU busy. Each one more would only slow the others, and cost locks and memory. */
const mostAtWork = 48;

/** Those at work may be waiting for slow members. So one more is let in after each idle spell, and after a long pause. */
const oneMore = { spellMs: 25, mostUtilization: 0.5, longestPauseMs: 1000 };

type Utilization = (since?: ReturnType<typeof performance.eventLoopUtilization>) => NonNullable<typeof since>;

/** Lets an agent's queues take turns at starting on large changes, so that it finishes clusters as it goes. */
export class Admission {
  readonly #atWork = new Set<object>();
  readonly #waiting = new Map<object, () => void>();
  #timer: NodeJS.Timeout | undefined;
  #admittedAt = performance.now();

  constructor(private readonly utilization: Utilization = (since) => performance.eventLoopUtilization(since)) {}

  get isCrowded(): boolean {
    return this.#waiting.size > 0 || this.#atWork.size >= mostAtWork;
  }

  /** Counts a queue as at work, whether or not it has waited for its turn. */
  enter(queue: object): void {
    this.#atWork.add(queue);
  }

  /** The queue has no job that it can run. It keeps its place if it waits. */
  leave(queue: object): void {
    if (this.#atWork.delete(queue) && this.#atWork.size < mostAtWork) this.#admitNext();
  }

  /** Calls back once it is this queue's turn, and then counts it as at work. */
  wait(queue: object, onTurn: () => void): void {
    this.#waiting.set(queue, onTurn);
    this.#watchForIdleness();
  }

  /** The queue has stopped, so it neither works nor waits. */
  withdraw(queue: object): void {
    this.#waiting.delete(queue);
    this.leave(queue);
  }

  #admitNext(): void {
    const [next] = this.#waiting;
    if (!next) return;
    const [queue, onTurn] = next;
    this.#waiting.delete(queue);
    this.#admittedAt = performance.now();
    this.enter(queue);
    onTurn();
  }

  #watchForIdleness(): void {
    if (this.#timer || this.#waiting.size === 0) return;
    const before = this.utilization();
    this.#timer = setTimeout(() => {
      const isIdle = this.utilization(before).utilization < oneMore.mostUtilization;
      if (isIdle || performance.now() - this.#admittedAt >= oneMore.longestPauseMs) this.#admitNext();
      while (this.#waiting.size > 0 && this.#atWork.size < mostAtWork) this.#admitNext();
      this.#timer = undefined;
      this.#watchForIdleness();
    }, oneMore.spellMs).unref();
  }
}
