import { createHash } from 'node:crypto';
import { Fault, stringifyJson, type Confirmation } from '@flotilla/core';

/**
 * The digest of a preview. Its reader may guess at the facts, so none may follow from a Secret's values without a key.
 * @param facts What the preview shows, in a fixed order, and the IDs of the content behind that.
 */
export function digestOf(...facts: unknown[]): string {
  return createHash('sha256').update(stringifyJson(facts)).digest('hex').slice(0, 32);
}

/**
 * Refuses a request that would do something else than its preview showed. Call it in the transaction that does the deed.
 * @param deed Completes "Nothing was ...", such as `resumed`.
 */
export function requireAsShown({ shown }: Confirmation, digest: string, deed: string): void {
  if (shown === undefined || shown === digest) return;
  throw new Fault(
    'Conflict',
    `Nothing was ${deed}, because things have changed since they were shown. Look at them again, and confirm what you see then.`,
  );
}
