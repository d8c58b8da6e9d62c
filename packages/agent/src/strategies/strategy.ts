import type { JsonObject, Resource } from '@flotilla/core';

export interface Situation {
  /** The Work's manifest, with this hub's marks. */
  desired: Resource;
  exists: boolean;
  /** This very content was applied, and no write is in doubt. */
  upToDate: boolean;
}

/** What to send. The executor adds the fence, and is the only one to send it. */
export type Action =
  | { type: 'nothing' }
  | { type: 'create'; body: Resource }
  | { type: 'patch'; contentType: 'application/apply-patch+yaml'; body: JsonObject };

/** A pure decision on how to make a member's object what the Work wants. */
export type Strategy = (situation: Situation) => Action;
