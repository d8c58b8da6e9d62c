import { applicationOfVariant, refusalReasons, type ObjectKey } from '@flotilla/core';
import type { Work, Write } from '@flotilla/store';
import type { Context } from '../context.ts';
import { deletionsOf } from '../intent/deletions.ts';
import { hasVariant } from '../variants/variants.ts';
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
      const isUnordered = (variant: string | undefined) =>
        !hasVariant(reader.get('objects', key), variant) &&
        !deletionsOf(reader, key, variant).some((deletion) => deletion.templateUid === templateUid);
      const deletions = (work.variants?.map((name) => name || undefined) ?? [undefined])
        .filter(isUnordered)
        .map((variant): Write => {
          const applications =
            variant === undefined ? (tombstone?.applications ?? []) : [applicationOfVariant(variant)];
          return {
            table: 'deletions',
            put: { template: key, templateUid, variant, applications, protected: false, atomic: true, by: 'prune' },
          };
        });
      return [live, ...deletions];
    });
}
