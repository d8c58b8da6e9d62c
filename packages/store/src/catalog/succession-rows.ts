import type { ObjectKey } from '@flotilla/core';

/** What a Work remembers so that a copy which works stays until its successor does. */
export interface Succession {
  /** When it last got new content. Cleared once that content is reported healthy. */
  changedAt?: number;
  /** When the content that last worked was replaced. Cleared along with `changedAt`. */
  replacedAt?: number;
  /** The clusters that take over the copy or the replicas that this one gives up, and do not run them yet. */
  successors?: string[];
  /** Whether its removal has to wait for the writes of the same change. `on` names the templates that decide that. */
  removalOrder?: { verdict: 'passed' } | { verdict: 'waiting'; reason: string; on: ObjectKey[] };
  /** Objects that are on their way out, and that this one cannot exist beside. */
  blockedBy?: ObjectKey[];
}

/** The templates whose changes may end a Work's wait. */
export function awaitedBy({ template, successors, removalOrder }: Succession & { template: ObjectKey }): ObjectKey[] {
  const writes = removalOrder?.verdict === 'waiting' ? [template, ...removalOrder.on] : [];
  return successors ? [...new Set([template, ...writes])] : writes;
}
