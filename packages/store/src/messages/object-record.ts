import type { Difference, Health, KeyedPath, NotKept, Resource } from '@flotilla/core';
import type { Outcome } from './report.ts';

/** What an agent remembers of an object's status, by which it tells an old verdict from a new one. */
export interface StatusHistory {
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

/** A Helm release on a member. */
export interface HelmReleaseRef {
  name: string;
  namespace: string;
  /** That of the Flux HelmRelease that made it. */
  fluxNamespace?: string;
}

/** An item or entry that another writer has put into a value which the API treats as a whole. */
export interface Addition {
  /** Of that value. */
  path: KeyedPath;
  digest: string;
  /** A platform added it. Otherwise it is drift. */
  stays: boolean;
}

/** Of a member's API servers: their version, and the latest time at which one was seen to have started, in seconds. */
export interface ApiServers {
  version: string;
  startedAt: number;
}

/** How the member took the last write. */
export interface WriteFeedback {
  warnings?: string[];
  notKept?: NotKept[];
  /** Dropped fields that are only warned of, as when admission may have removed them. */
  warnedOnly?: string[];
  /** When the dropped fields were last sent: for which generation of the Work, and to which servers. */
  sent?: { workGeneration: string; servers: ApiServers };
}

/** What an agent remembers of one member object, so that whoever serves the cluster next can go on safely. */
export interface ObjectRecord {
  /** The object that this hub wrote. */
  uid?: string;
  applied?: {
    workId: string;
    templateUid: string;
    manifestId: string;
    /** With the hub's marks. A field that it has and the next manifest lacks was dropped. */
    manifest: Resource;
    /** What the member made of it otherwise, by defaults and admission. That is not drift. */
    accepted: Difference[];
  };
  /** The manifests of unconfirmed writes, whose fields may be on the member too. */
  attempted?: Resource[];
  /** The Helm release on the member from which the object was adopted, until that release no longer lists it. */
  formerRelease?: HelmReleaseRef;
  additions?: Addition[];
  feedback?: WriteFeedback;
  /** How a Job ended. Once it has, it is not created again. */
  jobResult?: Health;
  health?: StatusHistory;
  /** The latest repairs of each set of fields, by which a fight with another controller is noticed. */
  repairs?: { workGeneration: string; fields: string; values: string; penalty: number; lastAt: number }[];
  /** A digest of the last report, so that the same is not sent again. */
  reported?: string;
  /** A write was sent and its result never seen. It may still arrive. */
  unconfirmedWrite?: boolean;
  /** Creates whose results were never seen. No fence stops one of these once the object is gone. */
  unconfirmedCreates?: { lastAt: number; workIds: string[] };
  /** The Work's tombstone was carried out. Kept for as long as such a create may bring the object back. */
  removed?: boolean;
  /** How this tombstone was carried out. A job that repeats does not do it again, knowing less than the first. */
  finished?: { workGeneration: string; outcome: Outcome };
  /** Tries in a row that did not settle this generation of this Work. Those that failed count apart. */
  failures?: { workGeneration: string; failed: boolean; count: number; notBefore: number };
}
