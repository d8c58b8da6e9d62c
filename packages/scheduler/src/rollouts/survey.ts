import {
  describeKey,
  keyOf,
  refOf,
  type Cluster,
  type Hold,
  type RolloutPolicy,
  type Stage,
  type StageStatus,
} from '@flotilla/core';
import type { Staged, Work } from '@flotilla/store';
import type { Context } from '../context.ts';
import { currentReport } from '../dispatch/prerequisites.ts';
import { hasAffinity } from '../placement/affinity.ts';

type State = Exclude<StageStatus['clusters'][number]['state'], 'Waiting'>;

/** How a rollout's templates stand on one cluster, at whichever revision it is given. */
export interface Standing {
  cluster: string;
  state: State;
  message?: string;
  /** It is not given the newest content, and that would change something. */
  isBehind: boolean;
}

export interface SurveyedStage extends Stage {
  clusters: Standing[];
}

/** No stage can have this name. Its clusters hold nothing up by being away, since no stage comes after. */
const rest: Stage = { name: '(rest)', maxUnreachable: '100%' };

const worstLast: State[] = ['Healthy', 'Progressing', 'Blocked', 'Failed', 'Unreachable'];

const stateOfHold: Partial<Record<Hold['kind'], State>> = {
  OverrideFailed: 'Failed',
  Suspended: 'Blocked',
  Brake: 'Blocked',
  Prerequisite: 'Progressing',
};

function judge(work: Work | undefined, hold: Hold | undefined): [State, string?] {
  // A copy that is orphaned or being replaced is not the revision's.
  if (hold && hold.kind !== 'Rollout') return [stateOfHold[hold.kind] ?? 'Healthy', hold.reason];
  if (!work) return ['Healthy'];
  const report = currentReport(work);
  const health = report?.observed?.health;
  if (!work.tombstone && report?.state === 'Applied' && health?.status === 'Healthy') return ['Healthy'];
  if (work.options.suspended) return ['Blocked', 'it is suspended'];
  if (report?.state === 'Failed') return ['Failed', report.message];
  if (health?.final) return ['Failed', health.reason];
  return [
    'Progressing',
    health?.reason ?? (report?.message || `it is ${work.tombstone ? 'being removed' : 'on its way'}`),
  ];
}

function standings({ reader, fleet }: Context, templates: readonly Staged[]): Map<string, Standing> {
  const byCluster = new Map<string, Standing>();
  for (const { template, holds: held } of templates) {
    const works = new Map(reader.find('works', 'template', template).map((work) => [work.cluster, work]));
    const holds = new Map(held.map((hold) => [hold.cluster, hold]));
    for (const cluster of new Set([...works.keys(), ...holds.keys()])) {
      const standing = byCluster.get(cluster) ?? { cluster, state: 'Healthy', isBehind: false };
      const [state, why] = fleet.get(cluster)?.down
        ? ['Unreachable' as const]
        : judge(works.get(cluster), holds.get(cluster));
      const isWorse = worstLast.indexOf(state) > worstLast.indexOf(standing.state);
      byCluster.set(cluster, {
        ...standing,
        ...(isWorse && { state, message: why && `${describeKey(template)} on ${cluster}: ${why}` }),
        isBehind: standing.isBehind || holds.get(cluster)?.kind === 'Rollout',
      });
    }
  }
  return byCluster;
}

/** A cluster is in the first stage that fits it. One that is in none goes last. */
export function stageOf({ spec }: RolloutPolicy, cluster: Cluster): Stage | undefined {
  return spec.stages.find(({ targetCluster }) => hasAffinity(targetCluster, cluster));
}

/** Every stage, with those of its clusters that have or are to get one of the templates. */
export function survey(context: Context, policy: RolloutPolicy, templates: readonly Staged[]): SurveyedStage[] {
  const stages = [...policy.spec.stages, rest].map((stage): SurveyedStage => ({ ...stage, clusters: [] }));
  const byCluster = standings(context, templates);
  const { history = [], positions = [] } = context.reader.get('rollouts', keyOf(refOf(policy))) ?? {};
  const given = new Map(
    positions.filter(({ revision }) => revision === history.at(-1)?.number).map((one) => [one.cluster, one.stage]),
  );
  const named = (name: string | undefined) => stages.find((stage) => stage.name === name);
  for (const { name, cluster, down } of context.fleet.members) {
    // A cluster from which the revision has removed everything still has to soak.
    const emptied: Standing = { cluster: name, state: down ? 'Unreachable' : 'Healthy', isBehind: false };
    const standing = byCluster.get(name) ?? (given.has(name) && emptied);
    if (standing) (named(given.get(name)) ?? named((stageOf(policy, cluster) ?? rest).name))?.clusters.push(standing);
  }
  return stages;
}
