import { lacks, parseCommitRef, type History } from '../catalog/history.ts';
import type { Codec } from '../codec.ts';
import { isSignedBy } from './signed-commits.ts';

/** The fields of a cluster's `config` by which a hub says which commits the cluster's Works are up to. */
export interface DispatchedCommits {
  history: History;
  /** The latest commit of that history, signed. */
  commit: string | null | undefined;
}

/** An agent's memory of how far one cluster has got. It outlasts leases and connections. */
export class LastSeenCommit {
  /** The signed mark of the latest commit that the cluster's keys, or one of its objects, have shown. */
  #latest: string | undefined;

  /**
   * The signed mark of a commit that has reached the cluster, and that its keys have lost since. Nothing if they are sound.
   * @param onObject The mark on an object of the member, which was read before `standing`.
   */
  lostBy(dispatched: DispatchedCommits, codec: Codec, onObject?: string): string | undefined {
    const isLost = (signed: string | undefined): signed is string => {
      const commit = signed && parseCommitRef(signed);
      return commit ? lacks(dispatched.history, commit) : false;
    };
    if (isLost(this.#latest)) return this.#latest;
    if (isLost(onObject) && isSignedBy(codec, onObject)) return (this.#latest = onObject);
    this.#latest = dispatched.commit ?? undefined;
    return undefined;
  }
}
