import type { Effect, WaitReason, JsonObject, LiveEntry, LiveRequest, ObjectRef, Resource } from '@flotilla/core';
import type { ReleasedWork } from './released-work.ts';

/** What a dry run of one Work showed. Whatever it could not tell is absent. */
export interface DryRunResult extends Partial<Effect> {
  check: Effect['check'];
  /** Of the object, if it would be deleted. */
  deletedUid?: string;
  /** The member's copy shows that the deletion brake would hold its removal. */
  held?: WaitReason;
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
  /** Read the SHA-256 fingerprints of the certificates that the member shows. */
  certificates: { question: object; answer: { fingerprints: string[] } | { error: string } };
  /** Read what people have put into a namespace, cleaned of that cluster's fields. */
  read: { question: { namespace: string }; answer: { objects: Resource[]; skipped: string[] } | { error: string } };
  /** Say which of these objects would take data along if they were deleted. */
  dataBearing: {
    question: { objects: { ref: ObjectRef; uid: string }[] };
    answer: { uids: string[] } | { error: string };
  };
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
    answer: { results: DryRunResult[] };
  };
}

export type QuestionType = keyof Questions;

export type Question<Type extends QuestionType = QuestionType> = {
  [T in Type]: { type: T } & Questions[T]['question'];
}[Type];

export type Answer<T extends QuestionType = QuestionType> = Questions[T]['answer'];
