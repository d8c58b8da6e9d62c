import { lacks, parseCommitRef, type History } from '../catalog/history.ts';
import type { Codec } from '../codec.ts';
import { isSignedBy } from './signed-commits.ts';

/** The fields of a cluster's `config` that say which commits its Works reflect. */
export interface DispatchedCommits {
  history: History;
  /** The latest commit of that history, signed. */
  commit: string | null | undefined;
}

/** The latest commit that an agent has seen reach one cluster. It outlasts leases and connections. */
export class LastSeenCommit {
  /** The signed reference, from the cluster's keys or from an object's label. */
  #latest: string | undefined;

  /**
   * The signed reference of a commit that reached the cluster and that its keys have since lost, if there is one.
   * @param onObject The commit label of an object on the member, which was read before `dispatched`.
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
