import { stringAt, type JsonObject } from '@flotilla/core';

/** In format 1 a copy was left on a member if its template's latest Event for that cluster says so. */
export function leftCopiesOf(events: readonly JsonObject[], members: readonly JsonObject[]) {
  const names = new Set(members.map(({ name }) => name));
  const oldestFirst = events.toSorted((a, b) => Number(a.version) - Number(b.version));
  const latest = new Map(oldestFirst.map((one) => [`${stringAt(one, 'cluster')}/${stringAt(one, 'template')}`, one]));
  return [...latest]
    .filter(([, { reason, cluster }]) => reason === 'Left' && names.has(cluster))
    .map(([key, { template, cluster, applications, message, lastAt, version }]) => ({
      table: 'leftCopies',
      key,
      row: { template, cluster, applications, message, leftAt: lastAt, version },
    }));
}
