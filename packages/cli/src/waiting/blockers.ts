import type { HubClient } from '@flotilla/client';
import { describeRef, Fault, keyOf } from '@flotilla/core';
import type { FleetStatus, HeldRemovals, RolloutPhase, RolloutStatus, RolloutSummary } from '@flotilla/core';
import { Halt } from '../action-required.ts';
import { describeHold, holdNotice } from '../output/holds.ts';
import { describeRollout, rolloutsIn, wayOn } from '../output/rollouts.ts';

/** What rollouts and the deletion brake make of a change. */
export interface Restraints {
  /** The rollouts that go on by themselves. Until they end, what a cluster reports may be of an earlier revision. */
  moving: string[];
  /** Those that wait for something else. */
  stalled: string[];
  failures: string[];
  halt?: Halt;
  notes: string[];
}

export const unrestrained: Restraints = { moving: [], stalled: [], failures: [], notes: [] };

type Rollout = RolloutSummary & Pick<RolloutStatus, 'restoring'>;
type Course = 'moving' | 'stalled' | 'failed' | 'approval' | 'done';

const courses: Record<RolloutPhase, Course> = {
  Idle: 'done',
  Complete: 'done',
  Settling: 'moving',
  Progressing: 'moving',
  Soaking: 'moving',
  Paused: 'stalled',
  Blocked: 'stalled',
  AwaitingApproval: 'approval',
  Failed: 'failed',
  RolledBack: 'failed',
};

/** A rollback is over once the clusters have the good revision again. */
export function courseOf({ phase, restoring }: Rollout): Course {
  return restoring ? 'moving' : courses[phase];
}

export function withWayOn(rollout: RolloutSummary): string {
  return `${describeRollout(rollout)}. ${wayOn(rollout)}`;
}

function brakeHalt(holds: readonly HeldRemovals[]): Halt {
  const ids = holds.map(({ id }) => id).join(' ');
  const lines = [
    'The hub has the change, but the deletion brake holds some of it:',
    ...holds.map((hold) => `  ${describeHold(hold)}`),
    `To go ahead: flotilla holds confirm ${ids}`,
    'To keep the objects, undo the change by applying what was there before.',
  ];
  return new Halt('brake', lines.join('\n'));
}

/**
 * @param rollouts The unfinished ones of the status's templates.
 * @param since An older hold is another change's, unless it keeps a deleted template on a cluster.
 */
export function judgeRestraints(
  { templates }: FleetStatus,
  rollouts: readonly Rollout[],
  holds: readonly HeldRemovals[],
  since: number,
): Restraints {
  const on = (...wanted: Course[]) => rollouts.filter((rollout) => wanted.includes(courseOf(rollout)));
  const braked = templates.filter(({ targets }) => targets.some(({ hold }) => hold === 'Brake'));
  const placements = new Map(braked.map((template) => [keyOf(template), template.placement]));
  const placementsIn = ({ removals }: HeldRemovals) => removals.flatMap((one) => placements.get(keyOf(one)) ?? []);
  const bearing = holds.filter((hold) => placementsIn(hold).length > 0);
  const own = bearing.filter((hold) => hold.since >= since || placementsIn(hold).includes('Deleted'));
  // The status and the holds are two looks, and a confirmation can come between them.
  const listed = new Set(bearing.flatMap(({ removals }) => removals.map(keyOf)));
  const released = braked.filter((template) => !listed.has(keyOf(template)));

  const approvals = on('approval').map(withWayOn);
  const approval = approvals.length > 0 ? new Halt('approval', approvals.join('\n')) : undefined;
  return {
    moving: [...on('moving', 'done').map(describeRollout), ...released.map(describeRef)],
    stalled: on('stalled').map(describeRollout),
    failures: on('failed').map(withWayOn),
    halt: own.length > 0 ? brakeHalt(own) : approval,
    notes: bearing.filter((hold) => !own.includes(hold)).map(holdNotice),
  };
}

/** A status has the phase of the scheduler's last round. One that ends a wait is checked against the latest writes. */
async function confirmed(client: HubClient, rollout: RolloutSummary, signal: AbortSignal): Promise<Rollout> {
  if (
    rollout.policyDeleted ??
    rollout.isEarlier ??
    (courseOf(rollout) !== 'failed' && courseOf(rollout) !== 'approval')
  )
    return rollout;
  const { name, namespace } = rollout.policy;
  return client.rollout({ action: 'status', name, namespace, signal }).catch((error: unknown) => {
    if (!(error instanceof Fault && error.code === 'NotFound')) throw error;
    return { ...rollout, phase: 'Progressing', message: 'Its policy is being deleted' };
  });
}

export async function readRestraints(
  client: HubClient,
  status: FleetStatus,
  since: number,
  signal: AbortSignal,
): Promise<Restraints> {
  const rollouts = await Promise.all(rolloutsIn(status).map((rollout) => confirmed(client, rollout, signal)));
  const isBraked = status.templates.some(({ targets }) => targets.some(({ hold }) => hold === 'Brake'));
  const { holds } = isBraked ? await client.holds({ signal }) : { holds: [] };
  return judgeRestraints(status, rollouts, holds, since);
}
