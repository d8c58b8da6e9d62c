import { refusalReasons, type ObjectKey } from '@flotilla/core';
import type { Work, Write } from '@flotilla/store';
import type { Context } from '../context.ts';
import { deletionsOf } from '../intent/deletions.ts';
import { currentReport } from '../works/health.ts';

/** Whether the agent refused the Work's tombstone, because the member's copy bears data or asks for confirmation. */
export function isRefused(work: Work): boolean {
  const reason = work.tombstone?.unconfirmed && currentReport(work)?.reason;
  return reason === refusalReasons.data || reason === refusalReasons.mark;
}

/**
 * Turns refused removals into ordinary holds, which can be confirmed or undone: the Work becomes live again. The
 * deletion was dropped when the tombstone was written, so it is rebuilt from the tombstone.
 */
export function reopenRefusedRemovals({ reader, now }: Context, key: ObjectKey, holdId: string): Write[] {
  return reader
    .find('works', 'template', key)
    .filter(isRefused)
    .flatMap((work): Write[] => {
      const { templateUid, tombstone, report, generation } = work;
      const dataBearing = report?.reason === refusalReasons.data || undefined;
      const brake = { verdict: 'held', id: holdId, reason: report?.message ?? '', since: now, dataBearing } as const;
      const live: Write = { table: 'works', put: { ...work, tombstone: undefined, generation: generation + 1, brake } };
      const isOrdered = deletionsOf(reader, key, undefined).some((deletion) => deletion.templateUid === templateUid);
      if (isOrdered || reader.get('objects', key)) return [live];
      const applications = tombstone?.applications ?? [];
      const deletion = { template: key, templateUid, applications, protected: false, atomic: true };
      return [live, { table: 'deletions', put: { ...deletion, by: 'prune' } }];
    });
}
