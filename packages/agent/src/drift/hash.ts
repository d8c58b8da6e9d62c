import { hash } from 'node:crypto';
import { stringifyJson, type Difference } from '@flotilla/core';

/**
 * Changes with any drifted value, also with one that a report masks, cuts short or leaves out. A Secret's values could
 * be guessed from it, so it is stored sealed and shown to nobody.
 */
export function hashDrift(differences: readonly Difference[]): string {
  const values = differences.map(({ path, actual }) => ({ path, actual }));
  return hash('sha256', stringifyJson(values), 'base64');
}
