import { lacks, type CommitRef, type History } from './history.ts';

/** Commits that the store is known to have had for good. If it lacks one, it has gone back in time. */
export class KnownCommits {
  /** The latest that this hub saw on disk or on a replica, in this run or an earlier one. */
  #own: CommitRef | undefined;
  /** Those that agents or clusters' keys have shown, until the store has been asked about them. */
  readonly #reported = new Set<CommitRef>();

  constructor(own?: CommitRef) {
    this.#own = own;
  }

  get marks(): CommitRef[] {
    return [...(this.#own ? [this.#own] : []), ...this.#reported];
  }

  /** Gives whether that is news. A commit that a crash could still take back must not be noted. */
  saw(mark: CommitRef): boolean {
    const own = this.#own;
    const isNews = !own || mark.era > own.era || (mark.era === own.era && mark.version > own.version);
    if (isNews) this.#own = mark;
    return isNews;
  }

  report(mark: CommitRef): void {
    this.#reported.add(mark);
  }

  /** Forgets the reports that this history has. */
  settle(history: History): void {
    for (const mark of this.#reported) if (!lacks(history, mark)) this.#reported.delete(mark);
  }
}
