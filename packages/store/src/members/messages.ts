import type {
  ApplyRules,
  Effect,
  Difference,
  Drift,
  Health,
  JsonObject,
  LiveEntry,
  LiveRequest,
  MemberAccess,
  NamedHealthRule,
  Resource,
  Scale,
} from '@flotilla/core';

export interface MemberConfig extends Scale {
  hubName: string;
  /** Absent for a pull cluster, whose agent brings its own. */
  access?: MemberAccess;
  /** They are here and not in the Works, so a change to one makes no revision and no write. */
  healthRules?: NamedHealthRule[];
}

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
}

/** A Work as its agent gets it. */
export interface ReleasedWork {
  id: string;
  generation: number;
  templateUid: string;
  revision: string;
  manifest: Resource;
  options: WorkOptions;
  tombstone?: Tombstone;
  /** The object that this hub wrote, and unmarked when the cluster last left. It may take that one back. */
  formerUid?: string;
  /** Its content is a backup's, so the member may be ahead of it, and the record lost. */
  restored?: { jobHealth?: Health };
  /** The content that waits for its rollout stage. A hand edit that agrees with it is not repaired. */
  awaited?: Resource;
}

export function stampOf({ id, generation }: { id: string; generation: number }): string {
  return `${id}:${generation}`;
}

/** What an agent remembers of an object's status, by which it tells an old verdict from a new one. */
export interface HealthMemory {
  uid: string;
  /** Digests of the object's spec, of its status, and of the trouble that the status shows. */
  spec: string;
  status: string;
  trouble?: string;
  firstSeenAt: number;
  /** When this spec was first seen. */
  changedAt: number;
  /** The status, or the trouble in it, is the same as before that. */
  hasOldStatus?: boolean;
  hasOldTrouble?: boolean;
  /** Its operator had its time, and writes no status for this kind. */
  needsNoStatus?: boolean;
  /** What was last said of a faulty pod of this spec. */
  pod?: string;
}

/** The rule that gave a verdict. */
export type HealthSource = 'BuiltIn' | 'Conventions' | 'Shipped' | 'ApplyPolicy' | `HealthRule/${string}`;

/** What an agent remembers of one member object, so that whoever serves the cluster next can go on safely. */
export interface ObjectRecord {
  /** The object that this hub wrote. */
  uid?: string;
  applied?: {
    workId: string;
    templateUid: string;
    revision: string;
    /** With the hub's marks. A field that it has and the next manifest lacks was dropped. */
    manifest: Resource;
    /** What the member made of it otherwise, by defaults and admission. That is not drift. */
    accepted: Difference[];
  };
  /** The manifests of unconfirmed writes, whose fields may be on the member too. */
  attempted?: Resource[];
  /** How a Job ended. Once it has, it is not created again. */
  jobResult?: Health;
  health?: HealthMemory;
  /** The latest repairs of each set of fields, by which a fight with another controller is noticed. */
  repairs?: { stamp: string; fields: string; values: string; strikes: number; lastAt: number }[];
  /** A digest of the last report, so that the same is not sent again. */
  reported?: string;
  /** A write was sent and its result never seen. It may still arrive. */
  unconfirmedWrite?: boolean;
  /** Creates whose results were never seen. No fence stops one of these once the object is gone. */
  unconfirmedCreates?: { lastAt: number; workIds: string[] };
  /** The Work's tombstone was carried out. Kept for as long as such a create may bring the object back. */
  removed?: boolean;
  /** How this tombstone was carried out. A job that repeats does not do it again, knowing less than the first. */
  finished?: { stamp: string; outcome: Outcome };
  /** Tries in a row that did not settle this generation of this Work. Those that failed count apart. */
  setbacks?: { stamp: string; failed: boolean; count: number; notBefore: number };
}

export interface Outcome {
  state: 'Applied' | 'Failed' | 'Retrying' | 'Waiting' | 'Removed' | 'Left';
  /** In CamelCase, for programs. */
  reason: string;
  message: string;
  observed?: Observation;
}

/** What is seen of an object whose Work is applied. */
export interface Observation {
  uid?: string;
  health: Health;
  healthSource?: HealthSource;
  /** The object's own `status`. */
  status?: JsonObject;
  /** Its `metadata.generation` and `spec.replicas`, against which that status is read. */
  generation?: number;
  replicas?: number;
  drift?: Drift[];
  /** With `drift`, while suspended: changes with any drifted value, also a masked one. It is shown to nobody. */
  driftHash?: string;
}

export interface Report extends Outcome {
  workId: string;
  generation: number;
  at: number;
  /** How often another writer got in first, on the way to this outcome. */
  conflicts: number;
  /** A write undid drift on the way to it. */
  repaired?: boolean;
}

export interface Heartbeat {
  ready: boolean;
  reason: string;
  message: string;
  at: number;
  agent?: string;
  kubernetesVersion?: string;
  kindsHash?: string;
}

/** What a dry run of one Work showed. Whatever it could not tell is absent. */
export interface Rehearsal extends Partial<Effect> {
  check: Effect['check'];
  /** Of the object, if it would be deleted. */
  deletedUid?: string;
}

/** What the hub may ask of an agent, and the answer to each. */
export interface Questions {
  /** Unmark the namespaces that the agent made, and remove the service account. */
  leave: { question: object; answer: { left: { object: string; reason: string }[] } };
  /** Read the OpenAPI types of one API version. They are left out if their hash is known, and so is the hash if there are none. */
  types: { question: { apiVersion: string; knownHashes: string[] }; answer: { hash?: string; types?: JsonObject } };
  /** Get a token to follow the one that hangs on the Secret `replaces`. */
  issueToken: { question: { replaces?: string; keyId: string }; answer: { token: string } | { error: string } };
  /** Revoke the tokens before the one that hangs on the Secret `keep`. A final error is not worth another try. */
  revokeTokens: { question: { keep: string }; answer: { error?: string; isFinal?: boolean } };
  /** Read what people have put into a namespace, cleaned of that cluster's fields. */
  read: { question: { namespace: string }; answer: { objects: Resource[]; skipped: string[] } | { error: string } };
  /** List one kind as it is now, in these namespaces or in all. */
  list: {
    question: Pick<LiveRequest, 'group' | 'kind' | 'labelSelector' | 'fieldSelector'> & {
      namespaces?: string[];
      as: NonNullable<LiveRequest['as']>;
      timeoutMs: number;
    };
    answer: { entries: LiveEntry[] } | { skipped: string } | { error: string };
  };
  /** Carry out these Works as dry runs. The answer is for the first of them, as many as there was time to begin. */
  dryRun: {
    /** `deletedUids` are the objects that the same change deletes first. */
    question: { works: ReleasedWork[]; deletedUids: string[]; beginWithinMs: number; requestTimeoutMs: number };
    answer: { rehearsals: Rehearsal[] };
  };
}

export type QuestionType = keyof Questions;

export type Question<Type extends QuestionType = QuestionType> = {
  [T in Type]: { type: T } & Questions[T]['question'];
}[Type];

export type Answer<T extends QuestionType = QuestionType> = Questions[T]['answer'];
