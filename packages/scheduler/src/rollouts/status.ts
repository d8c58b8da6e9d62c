import { refOfKey, type ObjectKey, type RolloutPolicy, type RolloutStatus, type RolloutSummary } from '@flotilla/core';
import type { StageStatus } from '@flotilla/core';
import type { Reader, Rollout, Staged } from '@flotilla/store';
import type { Context } from '../context.ts';
import { currentReport } from '../dispatch/prerequisites.ts';
import { revisionGiven } from './editions.ts';
import { needsApproval } from './stages.ts';
import { survey } from './survey.ts';

export function summaryOf({ policy, history, phase, message }: Rollout): RolloutSummary {
  return { policy: refOfKey(policy), revision: history.at(-1)?.number, phase, message };
}

/** The rollout that has not yet brought this template's latest change to every cluster, if there is one. */
export function unfinishedRollout(reader: Reader, template: ObjectKey): RolloutSummary | undefined {
  const staged = reader.get('staged', template);
  const rollout = staged && reader.get('rollouts', staged.rollout);
  if (!rollout) return undefined;
  const isDone = !staged.pending && (staged.editions.at(-1)?.revision ?? 0) <= (rollout.good ?? 0);
  return isDone ? undefined : summaryOf(rollout);
}

/** Whether an agent has yet to try one of the template's Works. */
function isOnItsWay({ reader, fleet }: Context, { template }: Staged): boolean {
  return reader
    .find('works', 'template', template)
    .some((work) => fleet.get(work.cluster)?.down === false && !currentReport(work));
}

export function rolloutStatus(context: Context, policy: RolloutPolicy, rollout: Rollout): RolloutStatus {
  const { history, progress, good } = rollout;
  const latest = history.at(-1);
  const revisionOn = revisionGiven(rollout);
  const templates = context.reader.find('staged', 'rollout', rollout.policy);
  const surveyed = survey(context, policy, templates);
  const isUnderWay = latest?.state === 'Progressing' || latest?.state === 'Failed';
  const active = surveyed.findIndex(({ name }) => name === progress.stage);
  const stateOf = (index: number): StageStatus['state'] => {
    if (latest?.state === 'RolledBack') return 'Stopped';
    if (!isUnderWay) return latest?.state === 'Complete' ? 'Done' : 'Waiting';
    if (index !== active) return index < active ? 'Done' : 'Waiting';
    return rollout.phase === 'AwaitingApproval' ? 'Done' : 'Active';
  };
  const stages = surveyed.map((stage, index): StageStatus => ({
    name: stage.name,
    state: stateOf(index),
    approval: needsApproval(stage, progress) ? 'Needed' : progress.approved.includes(stage.name) ? 'Given' : undefined,
    clusters: stage.clusters.map(({ cluster, state, message, isBehind }) => ({
      name: cluster,
      revision: revisionOn(cluster) || undefined,
      ...(isUnderWay && isBehind && state !== 'Unreachable' ? { state: 'Waiting' } : { state, message }),
    })),
  }));
  const shown = stages.filter(({ clusters }, index) => index < policy.spec.stages.length || clusters.length > 0);
  const restoring = (rollout.phase === 'RolledBack' && templates.some((one) => isOnItsWay(context, one))) || undefined;
  return { ...summaryOf(rollout), lastGood: good, restoring, stages: shown, history };
}
