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

  get all(): CommitRef[] {
    return [...(this.#own ? [this.#own] : []), ...this.#reported];
  }

  /** Gives whether that is news. A commit that a crash could still take back must not be noted. */
  recordDurable(commit: CommitRef): boolean {
    const own = this.#own;
    const isNews = !own || commit.era > own.era || (commit.era === own.era && commit.version > own.version);
    if (isNews) this.#own = commit;
    return isNews;
  }

  report(commit: CommitRef): void {
    this.#reported.add(commit);
  }

  /** Forgets the reports that this history has. */
  forgetReportsIn(history: History): void {
    for (const commit of this.#reported) if (!lacks(history, commit)) this.#reported.delete(commit);
  }
}
