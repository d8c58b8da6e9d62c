import { formatCommitRef, parseCommitRef, type CommitRef } from '../catalog/history.ts';
import type { Codec } from '../codec.ts';

/**
 * A commit's mark as agents and members get it: `<mark>.<hub's signature>.<cluster's signature>`. An agent checks the
 * second, so that no user of a member can stop it by editing a label. The hub checks the first, so that no agent can pause
 * the fleet with a mark that it made up.
 */
export function signCommit(commit: CommitRef, hub: Codec, cluster: Codec): string {
  const text = formatCommitRef(commit);
  const byHub = `${text}.${hub.sign(text)}`;
  return `${byHub}.${cluster.sign(byHub)}`;
}

const unsigned = (text: string) => text.slice(0, text.lastIndexOf('.'));

export function isSignedBy(codec: Codec, text: string): boolean {
  return codec.hasSigned(unsigned(text), text.slice(text.lastIndexOf('.') + 1));
}

/** Nothing unless a hub with this key has signed it. */
export function commitSignedByHub(signed: string, hub: Codec): CommitRef | undefined {
  const commit = parseCommitRef(signed);
  return commit && isSignedBy(hub, unsigned(signed)) ? commit : undefined;
}
