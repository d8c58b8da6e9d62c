import { hash } from 'node:crypto';
import { compareText, covers, fieldOwners, formatKeyedPath, isSecret, stringifyJson } from '@flotilla/core';
import type { Difference, Drift, Json, JsonObject, Resource } from '@flotilla/core';
import { fieldManager } from '../member/ownership.ts';

const mostFields = 20;
const longestValue = 500;

function shown(value: Json | undefined, masked: boolean): Json | undefined {
  if (value === undefined) return undefined;
  if (masked) return '***';
  const text = typeof value === 'string' ? value : stringifyJson(value);
  return text.length > longestValue ? `${text.slice(0, longestValue)}...` : value;
}

/** The latest field manager of a drifted field. Undefined for a removed field, which has no manager. */
function changedBy(live: JsonObject, { path, actual }: Difference): string | undefined {
  if (actual === undefined) return undefined;
  const owners = fieldOwners(live).filter((owner) => owner.manager !== fieldManager && covers(owner, path));
  return owners.sort((a, b) => compareText(b.time, a.time))[0]?.manager;
}

/** Formats differences for users, with a Secret's values masked. */
export function describeDrift(manifest: Resource, live: JsonObject, differences: readonly Difference[]): Drift[] {
  return differences.slice(0, mostFields).map((difference) => {
    const { path, wanted, actual } = difference;
    const masked = isSecret(manifest) && !(path[0] === 'metadata' && path[1] === 'labels');
    return {
      field: formatKeyedPath(path),
      wanted: shown(wanted, masked),
      actual: shown(actual, masked),
      changedBy: changedBy(live, difference),
    };
  });
}

export const deleted: Drift = { field: '' };

/**
 * A hash that changes with any drifted value, even one that a report masks, truncates or omits. A Secret's values could
 * be guessed from the hash, so it is stored encrypted and never shown.
 */
export function hashDrift(differences: readonly Difference[]): string {
  const values = differences.map(({ path, actual }) => ({ path, actual }));
  return hash('sha256', stringifyJson(values), 'base64');
}
