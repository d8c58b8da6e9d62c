import type { DispatchLink } from './jobs.ts';

/**
 * Finds out whether a dispatch's job was lost. Each such job names its dispatch and the one before, so the jobs that an
 * agent has taken must lead from the latest dispatch back to the last that it has accounted for.
 */
export class DispatchChain {
  #accountedFor: string | undefined;
  /** The latest dispatch at the last check, if the jobs did not lead back from it. */
  #suspect: string | undefined;
  readonly #previous = new Map<string, string>();

  get isInDoubt(): boolean {
    return this.#suspect !== undefined;
  }

  add({ id, after }: DispatchLink): void {
    this.#previous.set(id, after);
  }

  /** Call this when every key that was dispatched up to this one is queued. */
  startAt(dispatch: string): void {
    this.#accountedFor = dispatch;
    this.#suspect = undefined;
  }

  /** Call this while no job of the hub waits. A job follows its dispatch, so a gap counts only at the second check. */
  hasGap(latest: string): boolean {
    if (this.#leadsBack(latest)) {
      this.startAt(latest);
      this.#previous.clear();
      return false;
    }
    const suspect = this.#suspect;
    this.#suspect = latest;
    return suspect !== undefined && !this.#leadsBack(suspect);
  }

  #leadsBack(from: string): boolean {
    let id: string | undefined = from;
    for (let left = this.#previous.size; left > 0 && id !== undefined && id !== this.#accountedFor; left--)
      id = this.#previous.get(id);
    return id !== undefined && id === this.#accountedFor;
  }
}
