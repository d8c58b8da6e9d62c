import { lacks, parseCommitRef, type History } from '../catalog/history.ts';
import type { Codec } from '../codec.ts';
import { isSignedBy } from './signed-commits.ts';

/** The latest commit that an agent has seen reach one cluster. It outlasts leases and connections. */
export class LastSeenCommit {
  /** The signed reference, from the cluster's keys or from an object's label. */
  #latest: string | undefined;

  /**
   * The signed reference of a commit that reached the cluster and that its keys have since lost, if there is one.
   * @param history The history in the cluster's `config`, and `latest` its last commit, signed.
   * @param onObject The commit label of an object on the member, which was read before `history`.
   */
  lostBy(history: History, latest: string | null | undefined, codec: Codec, onObject?: string): string | undefined {
    const isLost = (signed: string | undefined): signed is string => {
      const commit = signed && parseCommitRef(signed);
      return commit ? lacks(history, commit) : false;
    };
    if (isLost(this.#latest)) return this.#latest;
    if (isLost(onObject) && isSignedBy(codec, onObject)) return (this.#latest = onObject);
    this.#latest = latest ?? undefined;
    return undefined;
  }
}
