import { formatCommitRef, parseCommitRef, type CommitRef } from '../catalog/history.ts';
import type { Codec } from '../codec.ts';

/**
 * A commit as agents and members get it: `<reference>.<hub's signature>.<cluster's signature>`. An agent checks the
 * cluster's signature, so that no user of a member can stop it by editing a label. The hub checks its own, so that no
 * agent can pause the fleet with a made-up commit.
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

/** undefined unless a hub with this key signed the commit. */
export function commitSignedByHub(signed: string, hub: Codec): CommitRef | undefined {
  const commit = parseCommitRef(signed);
  return commit && isSignedBy(hub, unsigned(signed)) ? commit : undefined;
}
