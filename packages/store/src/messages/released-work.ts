import type { ApplyRules, Health, Resource } from '@flotilla/core';

/** How a Work is to be applied. */
export interface WorkOptions extends ApplyRules {
  /** Take over an object that this hub does not own. */
  overwrite: boolean;
  /** Write nothing and remove nothing. The object is only watched, and drift is only reported. */
  suspended?: boolean;
}

/** The only thing that makes an agent delete. */
export interface Tombstone {
  /** The object is to stay on the member, for this reason. */
  keep?: string;
  /** With `keep`: take the hub's marks off it. */
  unmark?: boolean;
  /** An indirect removal that nobody has confirmed. The agent refuses it if it would take data along. */
  unconfirmed?: boolean;
}

/** A Work as its agent gets it. */
export interface ReleasedWork {
  id: string;
  generation: number;
  templateUid: string;
  manifestId: string;
  manifest: Resource;
  options: WorkOptions;
  tombstone?: Tombstone;
  /** The object that this hub wrote, and unmarked when the cluster last left. It may take that one back. */
  formerUid?: string;
  /** Its content is a backup's, so the member may be ahead of it, and the record lost. */
  restored?: { jobHealth?: Health };
  /** The content that waits for its rollout stage. A hand edit that agrees with it is not repaired. */
  awaited?: Resource;
  /** The store's latest commit, signed, as the agent read it beside this Work. It goes on the object as a label. */
  commit?: string;
}

export function workGenerationOf({ id, generation }: { id: string; generation: number }): string {
  return `${id}:${generation}`;
}
