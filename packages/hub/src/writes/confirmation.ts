import { createHash } from 'node:crypto';
import { Fault, stringifyJson, type Confirmation } from '@flotilla/core';

/**
 * The digest of a preview. A reader could test guesses against it, so no fact may be an unkeyed hash of a Secret's values.
 * @param facts What the preview shows, in a fixed order, and the IDs of the content behind that.
 */
export function digestOf(...facts: unknown[]): string {
  return createHash('sha256').update(stringifyJson(facts)).digest('hex').slice(0, 32);
}

/**
 * Refuses a request that would do something other than its preview showed. Call it in the transaction that makes the change.
 * @param verb Completes "Nothing was ...", such as `resumed`.
 */
export function requireAsShown({ shown }: Confirmation, digest: string, verb: string): void {
  if (shown === undefined || shown === digest) return;
  throw new Fault(
    'Conflict',
    `Nothing was ${verb}, because things have changed since they were shown. Look at them again, and confirm what you see then.`,
  );
}
