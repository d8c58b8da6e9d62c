import { numberAt, taintKeys, type WaitReason } from '@flotilla/core';
import type { Rollout, Staged, StagedWaitReason, Work } from '@flotilla/store';
import type { Context, Requeue } from '../context.ts';
import { applicationCause } from '../failover/causes.ts';
import { matchesAnyAffinity } from '../fleet/affinity.ts';
import { hasLostPolicy, hasNewContent, isChangedSinceGood } from '../staging/snapshots.ts';
import { isIdle, podSpecOf } from '../workloads/pod-spec.ts';
import { currentReport, verdictOn, type State, type Verdict } from '../works/health.ts';
import type { StagedTemplate } from './coverage.ts';

/** One template on one cluster that has it or is to get it. */
export interface Copy extends Verdict {
  cluster: string;
  /** It is to stay there. */
  isWanted: boolean;
  /** It runs no pod or, if it waits for its stage, is to run none. */
  isIdle: boolean;
  wait?: WaitReason['kind'];
}

/** One of a rollout's templates, and how its copies stand. */
export interface AssessedTemplate extends StagedTemplate {
  /** Some policy or workload wants it, with content that no good revision has run. */
  isNew: boolean;
  /** The revision changes it, and it has since lost its policy. So it goes nowhere, and cannot be tried. */
  isOrphaned: boolean;
  copies: Copy[];
  /** By cluster: why one that its policy fits does not have it. */
  displaced: Map<string, string>;
}

const stateByWaitKind: Partial<Record<WaitReason['kind'], State>> = {
  OverrideFailed: 'Failed',
  Suspended: 'Blocked',
  Brake: 'Blocked',
  Prerequisite: 'Progressing',
};

function judge(work: Work | undefined, wait: StagedWaitReason | undefined, isNew: boolean): Verdict {
  const state = wait && stateByWaitKind[wait.kind];
  if (state) return { state, reason: wait.reason };
  if (wait?.kind === 'Replacement' || wait?.kind === 'Retained') {
    // A copy that is leaving has nothing to show, and one whose write waits still has the earlier content.
    if (wait.removes) return { state: 'Healthy' };
    if (isNew || !work) return { state: 'Blocked', reason: wait.reason };
  }
  const verdict: Verdict = work ? verdictOn(work) : { state: 'Healthy' };
  return wait?.kind === 'Orphaned' && verdict.state === 'Healthy' ? { state: 'Blocked', reason: wait.reason } : verdict;
}

/** Whatever the manifest says, an autoscaler may have scaled it to zero, and a DaemonSet may fit no node. */
function runsNoPod({ reader }: Context, work: Work | undefined): boolean {
  const manifest = work && reader.get('manifests', work.manifestId)?.manifest;
  const observed = work && currentReport(work)?.observed;
  const replicas = observed?.replicas ?? numberAt(observed?.status, 'desiredNumberScheduled');
  return replicas === undefined ? manifest !== undefined && isIdle(manifest) : replicas === 0;
}

function displacedOf({ fleet }: Context, { snapshots }: Staged): Map<string, string> {
  const displaced = new Map<string, string>();
  for (const { terms, avoided = [] } of snapshots.at(-1)?.desired.placements ?? []) {
    for (const name of avoided) displaced.set(name, `it had to leave ${name}; see flotilla rebalance`);
    for (const { name, cluster } of fleet.downOrTainted) {
      const isClosed = cluster.spec?.taints?.some(
        ({ key }) => key === taintKeys.cordoned || key === taintKeys.draining,
      );
      if (isClosed && matchesAnyAffinity(terms.placement, cluster)) displaced.set(name, `${name} is cordoned`);
    }
  }
  return displaced;
}

export function assessTemplate(
  context: Context,
  requeue: Requeue,
  rollout: Rollout | undefined,
  staged: Staged,
): AssessedTemplate {
  const { reader, fleet } = context;
  const { template } = staged;
  const { template: content, placements = [] } = staged.snapshots.at(-1)?.desired ?? {};
  const works = new Map(reader.find('works', 'template', template).map((work) => [work.cluster, work]));
  // What is withdrawn waits for no stage of this revision.
  const waitReasons = new Map(
    staged.waitReasons
      .filter(({ kind }) => kind !== 'Rollout' || !staged.withdrawn)
      .map((wait) => [wait.cluster, wait]),
  );
  const isNew = !staged.withdrawn && hasNewContent(staged, rollout) && (placements.length > 0 || works.size > 0);
  const { placements: present, required } = reader.get('bindings', template) ?? {};
  const isOrphaned =
    content !== undefined &&
    !staged.withdrawn &&
    isChangedSinceGood(staged, rollout) &&
    !required &&
    hasLostPolicy(present);

  const copyOn = (cluster: string): Copy => {
    const [work, wait] = [works.get(cluster), waitReasons.get(cluster)];
    const isWanted = wait ? !wait.removes : !work?.tombstone;
    const copy = { cluster, wait: wait?.kind, isWanted, isIdle: wait ? wait.idle === true : runsNoPod(context, work) };
    if (fleet.get(cluster)?.down) return { ...copy, state: 'Unreachable' };
    const verdict = judge(work, wait, isNew);
    // Failover leaves alone a copy that is trying a revision, so its time limit is the revision's too.
    const failover =
      work &&
      verdict.state === 'Progressing' &&
      placements.map(({ terms }) => applicationCause(context, requeue, terms, work)).find(Boolean);
    if (!failover) return { ...copy, ...verdict };
    return { ...copy, state: 'Failed', reason: `${failover.reason}, the limit of its failover: ${verdict.reason}` };
  };
  return {
    template,
    applications: reader.get('objects', template)?.applications ?? [],
    runsPods: content !== undefined && podSpecOf(content.body) !== undefined,
    isNew,
    isOrphaned,
    copies: [...new Set([...works.keys(), ...waitReasons.keys()])]
      // Any other orphan is no part of the revision.
      .filter((cluster) => waitReasons.get(cluster)?.kind !== 'Orphaned' || isOrphaned)
      .map(copyOn),
    displaced: displacedOf(context, staged),
  };
}
