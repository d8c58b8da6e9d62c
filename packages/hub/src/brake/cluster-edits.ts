import { compareText, type ClusterEdit, type ClusterEditRequest } from '@flotilla/core';
import { ownReasonToHold } from '@flotilla/scheduler';
import { workKey, type Draft } from '@flotilla/store';
import { digestOf, requireAsShown } from '../writes/confirmation.ts';
import { worksNewlyHeld } from './preview.ts';
import { copyIds, removalsOf } from './removals.ts';

/**
 * Lists the removals that the brake would hold for the draft's Cluster edits, and passes them if the request confirms them.
 * Data-bearing objects stay held even then, since a label edit is too small a change to justify deleting a volume.
 */
export function confirmClusterEdit(
  draft: Draft,
  now: number,
  request: Pick<ClusterEditRequest, 'shown' | 'confirmed'>,
): Omit<ClusterEdit, 'clusters'> {
  const works = worksNewlyHeld(draft, now);
  const digest = digestOf('edit', copyIds(works));
  requireAsShown(request, digest, 'changed');
  const reasons = works.flatMap(({ brake }) => (brake?.verdict === 'held' ? brake.reason : []));
  for (const { cluster, template } of request.confirmed || request.shown !== undefined ? works : []) {
    const work = draft.get('works', workKey(cluster, template));
    if (work && !ownReasonToHold(draft, work)) draft.put('works', { ...work, brake: { verdict: 'passed' } });
  }
  return { removals: removalsOf(draft, works), reasons: [...new Set(reasons)].sort(compareText), digest };
}
