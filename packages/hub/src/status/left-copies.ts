import type { ObjectKey } from '@flotilla/core';
import { workKey, type Draft, type LeftCopy, type Reader, type Report, type Work } from '@flotilla/store';

/** How long `status` goes on showing a copy that was left on a member. */
export const leftCopyLifeMs = 3600_000;

export const leftMessage = (cluster: string, { message }: Report) => `Left on cluster ${cluster}, because ${message}`;

/** The template's copies that were left on members. A later Work on the same cluster speaks for the copy instead. */
export function leftBehind(reader: Reader, key: ObjectKey): LeftCopy[] {
  return reader
    .find('leftCopies', 'template', key)
    .filter(({ cluster }) => !reader.get('works', workKey(cluster, key)));
}

/** Deletes a Work whose tombstone was carried out, and records whether its copy was left on the member. */
export function endWork(draft: Draft, { cluster, template, tombstone }: Work, report: Report, now: number): void {
  const key = workKey(cluster, template);
  draft.delete('works', key);
  if (report.state !== 'Left') return draft.delete('leftCopies', key);
  const applications = tombstone?.applications ?? [];
  draft.put('leftCopies', { template, cluster, applications, message: leftMessage(cluster, report), leftAt: now });
}

/** For a cluster that is unjoined or replaced. */
export function forgetLeftCopiesOn(draft: Draft, cluster: string): void {
  for (const { template } of draft.find('leftCopies', 'cluster', cluster))
    draft.delete('leftCopies', workKey(cluster, template));
}

export function expireLeftCopies(draft: Draft, now: number): void {
  for (const { cluster, template, leftAt } of draft.all('leftCopies'))
    if (now - leftAt > leftCopyLifeMs) draft.delete('leftCopies', workKey(cluster, template));
}
