import { hash } from 'node:crypto';
import { stringifyJson, type Difference } from '@flotilla/core';

/**
 * A hash that changes with any drifted value, even one that a report masks, truncates or omits. A Secret's values could
 * be guessed from the hash, so it is stored encrypted and never shown.
 */
export function hashDrift(differences: readonly Difference[]): string {
  const values = differences.map(({ path, actual }) => ({ path, actual }));
  return hash('sha256', stringifyJson(values), 'base64');
}
