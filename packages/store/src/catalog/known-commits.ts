import { lacks, type CommitRef, type History } from './history.ts';

/** Commits that are known to have been durable. A store that lacks one has gone back in time. */
export class KnownCommits {
  /** Commits that agents or clusters' keys have shown, until the store is found to have them. */
  readonly #reported = new Set<CommitRef>();

  /** @param own The latest commit that this hub saw on disk or on a replica, in this run or an earlier one. */
  constructor(private own?: CommitRef) {}

  get all(): CommitRef[] {
    return [...(this.own ? [this.own] : []), ...this.#reported];
  }

  /** Returns whether the commit is the newest so far. Never pass a commit that a crash could still undo. */
  recordDurable(commit: CommitRef): boolean {
    const { own } = this;
    const isNewest = !own || commit.era > own.era || (commit.era === own.era && commit.version > own.version);
    if (isNewest) this.own = commit;
    return isNewest;
  }

  report(commit: CommitRef): void {
    this.#reported.add(commit);
  }

  forgetReportsIn(history: History): void {
    for (const commit of this.#reported) if (!lacks(history, commit)) this.#reported.delete(commit);
  }
}
