import type { KindInfo, MemberAccess, ObjectKey, Resource, Scale } from '@flotilla/core';
import type { MemberAddress } from '../layout.ts';
import type { Heartbeat, Report, Tombstone, WorkOptions } from '../members/messages.ts';

/** Which fields each writer set last. A field belongs to the entry with the longest path that leads to it. */
export type Ownership = { manager: string; paths: string[][] }[];

/** A template, a policy or a Cluster: the body as it was written, and beside it what the hub knows. */
export interface StoredObject {
  key: ObjectKey;
  body: Resource;
  uid: string;
  generation: number;
  createdAt: number;
  /** Keeps the object readable while no definition of its kind is known. */
  plural: string;
  /** The apply that last changed the body. */
  applyId: string;
  ownership: Ownership;
  /** The body was read from a cluster, so it holds values that the cluster allocated. */
  exported: boolean;
  applications: string[];
  /** Its last apply asked to take over the object where it exists already. */
  adopt?: boolean;
  /** On the policy that `--to` wrote: the application that it places. */
  places?: string;
}

/** A user's deletion of a template, until the scheduler has turned it into tombstones. */
export interface Deletion {
  template: ObjectKey;
  templateUid: string;
  applications: string[];
  protected: boolean;
  /** The objects are to stay on the members, without the hub's marks. */
  orphan?: boolean;
}

/** What the hub keeps beside a Cluster object and shows to nobody. */
export interface Member extends MemberAddress, Scale {
  clusterUid: string;
  access: MemberAccess;
  dataKey: string;
  /** An unjoin is removing its objects, or the hub's marks on them. */
  leaving?: 'purge' | 'orphan';
}

/** The objects that stayed on a cluster when it was unjoined, so that it can join again without a conflict. */
export interface FormerMember {
  clusterUid: string;
  leftAt: number;
  uids: Record<ObjectKey, string>;
}

export interface MemberStatus extends Omit<Heartbeat, 'ready' | 'at'> {
  name: string;
  ready: 'True' | 'False' | 'Unknown';
  /** When `ready` took this value. */
  since: number;
}

/** The kinds that a member serves. Members that serve the same kinds share one. */
export interface Discovery {
  hash: string;
  kinds: KindInfo[];
}

/** The clusters that one policy wants a template on. */
export interface Placement {
  policy: ObjectKey;
  /** The application for which the policy speaks. */
  application?: string;
  clusters: string[];
  /** Take over an object on these clusters that this hub does not own. */
  overwrite: boolean;
  /** The store's version when the policy was found gone. These clusters keep what they have, and get nothing new. */
  orphanedAt?: number;
}

/** Where a template is wanted. */
export interface Binding {
  template: ObjectKey;
  templateUid: string;
  /** The template's generation that was last released. */
  templateGeneration: number;
  apiVersion: string;
  uid: string;
  generation: number;
  createdAt: number;
  state: 'Scheduled' | 'NoCluster' | 'Orphaned';
  /** The policy that claimed the template or, once orphaned, that last did. */
  policy: ObjectKey;
  /** The claiming policy's, and those of other applications that share the template. */
  placements: Placement[];
}

/** Content that Works release. It never changes, and is kept while a Work refers to it. */
export interface Revision {
  id: string;
  template: ObjectKey;
  manifest: Resource;
}

/** What is released of one template to one cluster. */
export interface Work {
  /** The permanent ID. */
  id: string;
  cluster: string;
  template: ObjectKey;
  templateUid: string;
  generation: number;
  createdAt: number;
  revision: string;
  options: WorkOptions;
  tombstone?: Tombstone & { at: number; applications: string[] };
  /** The agent's latest word, which may be about an earlier generation. */
  report?: Report;
  /** The UID of the object that it was last seen to have on the member. */
  memberUid?: string;
  /** Some generation of it has reached the member. */
  everApplied?: boolean;
}

export interface TemplateEvent {
  id: string;
  template: ObjectKey;
  templateUid: string;
  apiVersion: string;
  applications: string[];
  cluster: string;
  reason: 'Applied' | 'Failed' | 'Removed' | 'Left';
  message: string;
  count: number;
  firstAt: number;
  lastAt: number;
}
