import type { Approval } from '@flotilla/core';
import type { Rollout, Staged } from '@flotilla/store';
import type { Context } from '../context.ts';
import type { AssessedStage } from './assess.ts';
import { awaitedChanges } from './changes.ts';
import { unchangedAmong } from './stages.ts';

export function approvalOf(
  context: Context,
  { history, clusterRevisions }: Rollout,
  { stages, templates }: { stages: readonly AssessedStage[]; templates: readonly Staged[] },
  { stage, diff }: { stage: string | undefined; diff: boolean },
): Approval {
  const covered = stages.filter(({ name }) => name === (stage ?? name));
  const clusters = covered.flatMap((one) => one.clusters.flatMap(({ cluster, isBehind }) => (isBehind ? cluster : [])));
  const reached = stages.findIndex((one) => one.clusters.some(({ cluster }) => clusters.includes(cluster)));
  return {
    revision: history.at(-1)?.number ?? 0,
    stage,
    clusters,
    unchangedStages: unchangedAmong(stages.slice(0, Math.max(reached, 0)), clusterRevisions),
    changes: diff ? awaitedChanges(context, templates, clusters) : undefined,
  };
}
