import type {
  BrakeSettings,
  Capacity,
  FieldManager,
  Health,
  WaitReason,
  KindInfo,
  MemberAccess,
  ObjectKey,
  PropagationTerms,
} from '@flotilla/core';
import type { Resource, Scale, SuspensionScope } from '@flotilla/core';
import type { MemberAddress } from '../layout.ts';
import type { Heartbeat } from '../messages/heartbeat.ts';
import type { Tombstone, WorkOptions } from '../messages/released-work.ts';
import type { Report } from '../messages/report.ts';
import type { Succession } from './succession-rows.ts';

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
  /** The store's version just before that apply. */
  changedAfter?: number;
  /** That apply was an atomic one, and not one of a series of single writes. */
  atomic?: boolean;
  ownership: FieldManager[];
  /** The body was read from a cluster, so it holds values that the cluster allocated. */
  exported: boolean;
  applications: string[];
  /** The memberships on which its last apply asked to take over an existing object. */
  adopt?: string[];
  /** A token with a namespace limit has had a hand in it, so it never leaves its namespace. */
  namespaceScoped?: boolean;
  /** On the policy that `--to` wrote: the application that it places. */
  places?: string;
  /** On an Application that the hub made for `apply --app`, and that no user has edited. It goes with its last object. */
  implicit?: true;
  /** On a Cluster: the labels, annotations and taints that edits have set, and its manifest does not name. */
  edited?: string[];
}

/** A user's deletion of a template, until the scheduler has turned it into tombstones. */
export interface Deletion {
  template: ObjectKey;
  templateUid: string;
  applications: string[];
  protected: boolean;
  /** Names the mark that protects it. */
  protection?: string;
  /** How it was deleted: by name, by `delete --app`, with its Application object, or by a prune. */
  by: 'name' | 'application' | 'cascade' | 'prune';
  /** Helm deleted it, as an upgrade does with what has left the chart. A hook does not count, since Helm makes it anew. */
  byHelm?: boolean;
  atomic?: boolean;
  /** The objects are to stay on the members, without the hub's marks. */
  orphan?: boolean;
  /** The same, because its policy had `preserveResourcesOnDeletion`. */
  preserved?: boolean;
  /** The scheduler has seen it, and keeps some copy for now. Writing the template again takes the deletion back. */
  deferred?: boolean;
}

/** How a pull cluster's agents sign in, to the hub and to Redis. */
export interface PullAccess {
  user: string;
  password: string;
  /** The password before the last join. The hub takes it until an agent has used the new one. */
  formerPassword?: string;
  /** The next agent to enrol says which cluster the name stands for. */
  unbound?: boolean;
  /** It came from a backup or an older store, and is refused until an admin confirms it. */
  unconfirmed?: boolean;
  takeOver?: boolean;
}

/** What the hub keeps beside a Cluster object and shows to nobody. */
export interface Member extends MemberAddress, Scale {
  /** Empty until a pull cluster's agent has said which cluster it is on. */
  clusterUid: string;
  /** A push cluster has this, and a pull cluster has `pull`. */
  access?: MemberAccess;
  pull?: PullAccess;
  dataKey: string;
  /** The tokens before this one have yet to be revoked. */
  hasOldTokens?: boolean;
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
  /** On a cluster that was ready and is not: when it was last known to be. */
  lastSeenAt?: number;
}

/** Apart from the status, since it changes with the member's pods, and no Work reads differently for that. */
export interface MemberCapacity extends Capacity {
  name: string;
  /** Names the content. */
  hash: string;
}

/** The kinds that a member serves. Members that serve the same kinds share one. */
export interface Discovery {
  hash: string;
  kinds: KindInfo[];
}

/** A cluster that is to have a template. */
export interface Target {
  cluster: string;
  /** Its share, where replicas are divided. */
  replicas?: number;
}

/** An operator's order to write nothing, to the whole fleet, one cluster or one application. */
export interface Suspension extends SuspensionScope {
  since: number;
  /** Why the hub ordered it, if no user did. */
  reason?: string;
}

/** A cluster that a workload leaves by no change of its policy. Kept for as long as the Work there is. */
export interface Departure {
  cluster: string;
  cause: 'Rescheduled' | 'Drained' | 'Tainted' | 'Down' | 'Unhealthy';
  /** A clause, such as "it is being drained". */
  reason: string;
  since: number;
  /** The share that it had. */
  replicas?: number;
  /** The clusters that take its place. */
  to: string[];
  /** The old copy goes after the new ones are healthy, before they start, never, or alongside. */
  purge: 'Gracefully' | 'Directly' | 'Never' | 'Alongside';
  /** When a graceful purge stops waiting. */
  deadline?: number;
}

/** The clusters that one policy wants a template on. */
export interface Placement {
  policy: ObjectKey;
  /** The application for which the policy speaks. */
  application?: string;
  /** The policy's, as they are in effect. A lazy policy may have newer ones. */
  terms: PropagationTerms;
  targets: Target[];
  /** The `affinityName` under which they were chosen. */
  group?: string;
  /** The template's replicas when they were. */
  replicas?: number;
  /** Why the terms cannot be met, so that the targets are those of before. */
  unplaceable?: string;
  departures?: Departure[];
  /** Clusters that it should leave, and why it cannot. */
  stranded?: { cluster: string; reason: string }[];
  /** Clusters that it once had to leave. It does not go back by itself. */
  avoided?: string[];
  /** The store's version when the policy was found gone. These clusters keep what they have, and get nothing new. */
  orphanedAt?: number;
}

/** What the deletion brake looks for in a removal: any excess, or just a Namespace, a CRD or a volume claim. */
export type BrakeLevel = 'all' | 'critical';

/** A removal that passed the brake, and counts for a while. */
export interface Removal {
  cluster: string;
  template: ObjectKey;
  at: number;
}

/** The hub that schedules, dispatches and collects. */
export interface Leader {
  name: 'leader';
  hub: string;
  /** Names this unbroken spell of leading. */
  term: string;
  since: number;
}

export interface Settings {
  name: 'brake';
  brake: BrakeSettings;
}

/** A cluster on which workloads need this template, or did while its Work there lasts. */
export interface Requirement {
  cluster: string;
  /** No workload there needs it any more. */
  lapsed?: boolean;
  overwrite: boolean;
  preserve: boolean;
  /** A workload that needs it was left on the cluster, so it stays too. */
  keep?: string;
  /** For its removal when it lapses. Absent if the workloads were deleted by name, or edited. */
  brake?: BrakeLevel;
}

/** Where a template is wanted. */
export interface Binding {
  template: ObjectKey;
  templateUid: string;
  /** The template's generation that was last decided. `holds` says where it was not released. */
  templateGeneration: number;
  apiVersion: string;
  uid: string;
  generation: number;
  createdAt: number;
  state: 'Scheduled' | 'NoCluster' | 'Orphaned' | 'Dormant';
  /** The policy that claimed the template or, once orphaned, that last did. A mere dependency has none. */
  policy?: ObjectKey;
  /** The claiming policy's, and those of other applications that share the template. */
  placements: Placement[];
  required?: Requirement[];
  /** The clusters that do not get what is wanted, for now. */
  waitReasons?: (WaitReason & { cluster: string })[];
  /** The value of the policy's `schedulePriority`. */
  priority?: number;
  /** What it is to be decided again for, besides its own template and policies. */
  watches?: string[];
  /** A user asked for its replicas to be spread afresh. The scheduler clears this. */
  rebalance?: boolean;
}

/** The wait reasons that a template's binding does not list. A deleted template has all its wait reasons here. */
export interface Waits {
  template: ObjectKey;
  reasons: (WaitReason & { cluster: string })[];
}

/** Marks a template or rollout that the scheduler has not decided since a change affected it. */
export interface Unobserved {
  /** `*` stands for every template and rollout. */
  key: ObjectKey;
  /** The store's version at the first such change. */
  since: number;
  /** The change was to the template's own rows, and not only to something that affects many templates. */
  own?: boolean;
  /** The decision threw an error, and will be retried. */
  failed?: boolean;
}

/** What a workload's Work brings along under `propagateDeps`. */
export interface Dependencies {
  needs: ObjectKey[];
  /** Named by earlier content, which the member may run until this generation works. */
  former?: ObjectKey[];
  /** Its policy's `conflictResolution` and `preserveResourcesOnDeletion`, which they take on. */
  overwrite: boolean;
  preserve: boolean;
}

/** Content that Works release. It never changes, and is kept while a Work refers to it. */
export interface RenderedManifest {
  id: string;
  template: ObjectKey;
  manifest: Resource;
}

/** What is released of one template to one cluster. */
export interface Work extends Succession {
  /** The permanent ID. */
  id: string;
  cluster: string;
  template: ObjectKey;
  templateUid: string;
  generation: number;
  createdAt: number;
  manifestId: string;
  options: WorkOptions;
  dependencies?: Dependencies;
  /** The replicas that it was given, where they are divided. */
  share?: number;
  tombstone?: Tombstone & { at: number; applications: string[]; /** For its dependencies. */ brake?: BrakeLevel };
  /**
   * The deletion brake's word on the removal that is now wanted. `pending`: an edit of the Cluster wants it, and the brake
   * has yet to judge it. `dataBearing`: the member has found it to be. `byEdit`: its whole application would leave.
   */
  brake?:
    | { verdict: 'pending' | 'passed' | 'confirmed' }
    | { verdict: 'held'; id: string; reason: string; since: number; dataBearing?: true; byEdit?: true };
  /** The agent's latest word, which may be about an earlier generation. */
  report?: Report;
  /** The UID of the object that it was last seen to have on the member. */
  memberUid?: string;
  /** Some generation of it was allowed to take over an object, which may therefore be older than the Work. */
  mayBeAdopted?: boolean;
  /** Some generation of it has reached the member. */
  everApplied?: boolean;
  /** Some generation of it has been reported healthy. */
  everHealthy?: boolean;
  /**
   * The content that waited for its rollout stage while the Work was suspended. Until the Work gets new content, a hand
   * edit that agrees with this one is not repaired.
   */
  awaitedManifestId?: string;
  /** Since when this generation has been applied and not healthy. */
  unhealthySince?: number;
  /** It came from a backup, and went on from this generation and revision and, for a Job, this health. */
  restored?: { generation: number; manifestId: string; jobHealth?: Health };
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
