import { describeRef, Fault, isTemplateKind, isWorkloadKind, keyOf, someOf } from '@flotilla/core';
import type { ApplyResult, FleetStatus } from '@flotilla/core';

/** Called after a wait has ended. Throws if the apply's objects did not reach the clusters. */
export function requireDelivered({ objects }: ApplyResult, { templates }: FleetStatus, untilHealthy = false): void {
  const statuses = new Map(templates.map((template) => [keyOf(template), template]));
  const applied = objects.filter(
    (object) => isTemplateKind(object) && object.outcome !== 'deleted' && object.outcome !== 'released',
  );
  const withPlacement = (...placements: string[]) =>
    applied.filter((ref) => placements.includes(statuses.get(keyOf(ref))?.placement ?? 'Deleted'));

  const vanished = withPlacement('Deleted');
  if (vanished.length > 0)
    throw new Fault(
      'Conflict',
      `The hub no longer has ${someOf(vanished.map(describeRef))}. Apply again if that is not meant.`,
    );

  const advice = 'Add a policy, or use --app NAME --to SELECTOR.';
  if (applied.length > 0 && withPlacement('Unclaimed', 'Orphaned').length === applied.length) {
    throw new Fault(
      'Invalid',
      `The hub has the objects, but no policy selects any of them, so no cluster got them. ${advice}`,
    );
  }
  // A ConfigMap or Namespace may be stored until something needs it, but a workload on no cluster is not healthy.
  const idle = withPlacement('Unclaimed', 'Orphaned').filter((ref) => untilHealthy && isWorkloadKind(ref));
  if (idle.length > 0)
    throw new Fault(
      'Invalid',
      `No policy selects ${someOf(idle.map(describeRef))}, so it was not seen to work. ${advice}`,
    );
  const stuck = withPlacement('Orphaned').filter((ref) =>
    statuses.get(keyOf(ref))?.targets.some(({ orphaned }) => orphaned === 'outdated'),
  );
  if (stuck.length > 0) {
    throw new Fault(
      'Invalid',
      `No policy selects ${someOf(stuck.map(describeRef))} any more, so the clusters keep an earlier version. ${advice}`,
    );
  }
}
