import { count, describeKey, someOf, timestamp, type RolloutPhase, type RolloutPolicy } from '@flotilla/core';
import type { ClusterRevision, Progress, Rollout } from '@flotilla/store';
import type { Alarm, Context } from '../context.ts';
import { deadlineSeconds, isLate, withClocks } from './deadlines.ts';
import { changedClusters } from '../staging/snapshots.ts';
import { rollsBack, takenBack } from './revisions.ts';
import type { Standing, Survey, SurveyedStage } from './assess.ts';

/** After a restart, a soak goes on for this long at least, so that the agents can tell what happened meanwhile. */
const catchUpMs = 10_000;

/** Where a revision stands once it can go no further for now. */
export interface Halt {
  phase: Extract<RolloutPhase, 'Progressing' | 'Soaking' | 'AwaitingApproval' | 'Blocked' | 'Failed' | 'Complete'>;
  message: string;
  awaitedStage?: string;
}

/** @param round How a share becomes a number of clusters. */
function portionOf(portion: number | string, { clusters }: SurveyedStage, round: (exact: number) => number): number {
  return typeof portion === 'number' ? portion : round((parseInt(portion) * clusters.length) / 100);
}

export function needsApproval({ name, approval, clusters }: SurveyedStage, { approved, expedited }: Progress): boolean {
  return approval === 'Manual' && !expedited && !approved.includes(name) && clusters.some(({ isBehind }) => isBehind);
}

/** The names of those of these stages that have clusters, none of which the revision has changed. */
export function unchangedAmong(
  stages: readonly SurveyedStage[],
  clusterRevisions: readonly ClusterRevision[],
): string[] {
  const changed = changedClusters(clusterRevisions);
  return stages
    .filter(({ clusters }) => clusters.length > 0 && !clusters.some(({ cluster }) => changed.has(cluster)))
    .map(({ name }) => name);
}

function blockedBy({ name, gap }: SurveyedStage): Halt | undefined {
  if (gap === undefined) return undefined;
  const advice = 'Later stages get nothing new until it has one, or is marked optional';
  return { phase: 'Blocked', message: `Stage ${name} ${gap}. ${advice}` };
}

const isTroubled = ({ state }: Standing) => state !== 'Healthy' && state !== 'Unreachable';

/** Takes one revision through its stages, as far as it can go at this moment. */
export class StageRun {
  readonly #clusterRevisions: Map<string, ClusterRevision>;
  /** The clusters whose deadlines run. */
  readonly #running = new Set<string>();
  readonly #everyone: Standing[];
  readonly #revision: number | undefined;
  #progress: Progress;

  constructor(
    private readonly context: Context,
    private readonly alarm: Alarm,
    private readonly policy: RolloutPolicy,
    private readonly rollout: Rollout,
    private readonly survey: Survey,
  ) {
    this.#clusterRevisions = new Map(rollout.clusterRevisions.map((position) => [position.cluster, position]));
    this.#everyone = survey.stages.flatMap(({ clusters }) => clusters);
    this.#revision = rollout.history.at(-1)?.number;
    this.#progress = rollout.progress;
  }

  run(): { rollout: Rollout; halt: Halt } {
    const halt = this.#failure() ?? this.#advance();
    return { rollout: this.#result(), halt };
  }

  /** Gives the revision to no further cluster, and only looks for its failure. */
  watch(): { rollout: Rollout; halt: Halt | undefined } {
    const halt = this.#failure();
    return { rollout: this.#result(), halt };
  }

  #result(): Rollout {
    const goesBack = rollsBack(this.policy, this.rollout);
    // A cluster on which a superseded revision fails goes back at once, and does not wait for the next to reach it.
    const failing = this.#everyone.filter((one) => goesBack && !this.#has(one) && this.#failureOn(one));
    const clusterRevisions = withClocks(this.#clusterRevisions.values(), this.#running, this.context);
    const clusters = failing.map(({ cluster }) => cluster);
    return takenBack(this.context, { ...this.rollout, clusterRevisions, progress: this.#progress }, clusters);
  }

  #failure(): Halt | undefined {
    const failures = this.#everyone.map((one) => (this.#has(one) ? this.#failureOn(one) : undefined));
    const message = this.survey.loss ?? failures.find((failure) => failure !== undefined);
    return message === undefined ? undefined : { phase: 'Failed', message };
  }

  /** Runs the deadline of a cluster that is trying a change. Trouble on any other is no fault of a revision. */
  #failureOn({ cluster, state, message = '' }: Standing): string | undefined {
    const position = this.#clusterRevisions.get(cluster);
    if (!position?.changed) return undefined;
    if (state !== 'Progressing') return state === 'Failed' ? message : undefined;
    this.#running.add(cluster);
    if (!isLate(this.context, this.alarm, this.policy, position)) return undefined;
    return `not healthy within ${deadlineSeconds(this.policy)} s: ${message}`;
  }

  #advance(): Halt {
    const { stages, gap, orphan } = this.survey;
    if (orphan !== undefined) {
      this.#progress = { ...this.#progress, healthySince: undefined };
      const message = `No propagation policy selects ${describeKey(orphan)} any more, so it cannot be tried. Select it again, or delete it`;
      return { phase: 'Blocked', message };
    }
    const passed = new Set(this.#progress.passed);
    for (const [index, stage] of stages.entries()) {
      const { name, clusters } = stage;
      const hasPassed = passed.has(name);
      // Later stages have the revision only if the policy's stages were edited meanwhile.
      const others = hasPassed ? [stage] : stages.slice(index + 1);
      const halt = this.#relapseIn(others) ?? (clusters.length === 0 && !hasPassed ? blockedBy(stage) : undefined);
      if (halt) return halt;
      if (clusters.length === 0) continue;
      if (needsApproval(stage, this.#progress)) return this.#awaitApproval(stage, stages.slice(0, index));
      if (!hasPassed && name !== this.#progress.stage)
        this.#progress = { ...this.#progress, stage: name, passed: [...passed], healthySince: undefined };
      const unfinished = hasPassed ? this.#catchUp(stage) : this.#work(stage);
      if (unfinished) return unfinished;
      passed.add(name);
    }
    if (gap === undefined) return { phase: 'Complete', message: '' };
    return { phase: 'Blocked', message: `Revision ${this.#revision} has not been seen to work: the fleet ${gap}` };
  }

  #awaitApproval({ name }: SurveyedStage, earlier: readonly SurveyedStage[]): Halt {
    const unchanged = unchangedAmong(earlier, [...this.#clusterRevisions.values()]);
    const remark = unchanged.map((one) => `; stage ${one} is unchanged, and passed on its standing record`).join('');
    return { phase: 'AwaitingApproval', message: `Stage ${name} needs an approval${remark}`, awaitedStage: name };
  }

  #has({ cluster }: Standing): boolean {
    return this.#clusterRevisions.get(cluster)?.revision === this.#revision;
  }

  #isChanged({ cluster }: Standing): boolean {
    return this.#clusterRevisions.get(cluster)?.changed === true;
  }

  #give(standing: Standing, { name: stage }: SurveyedStage): void {
    if (this.#has(standing) || this.#revision === undefined) return;
    const { cluster, isBehind, isHeld = false, keepsTrouble } = standing;
    const changed = isBehind || isHeld || this.#isChanged(standing);
    // A stream of revisions must not put off the deadline of what is failing.
    const keepsDeadline = keepsTrouble ?? (this.#progress.unsettled && isTroubled(standing));
    const { waitedMs = 0, waitingSince } = (keepsDeadline && this.#clusterRevisions.get(cluster)) || {};
    this.#clusterRevisions.set(cluster, { cluster, revision: this.#revision, stage, changed, waitedMs, waitingSince });
    if (waitingSince !== undefined) this.#running.add(cluster);
  }

  /** A cluster that joins a stage which has passed gets the revision at once, and the rest waits for its health. */
  #catchUp(stage: SurveyedStage): Halt | undefined {
    for (const one of stage.clusters) this.#give(one, stage);
    const behind = stage.clusters.find(({ isBehind, state }) => isBehind && state !== 'Unreachable');
    return behind && { phase: 'Progressing', message: `${behind.cluster} has joined stage ${stage.name}` };
  }

  /** Nothing once the stage has shown its part of the revision healthy, and has soaked. */
  #work(stage: SurveyedStage): Halt | undefined {
    const halt = this.#reach(stage) ?? this.#release(stage) ?? blockedBy(stage);
    const healthySince = halt ? undefined : (this.#progress.healthySince ?? this.context.now);
    this.#progress = { ...this.#progress, healthySince };
    if (healthySince === undefined) return halt;

    const soakMs = (stage.soakSeconds ?? 0) * 1000;
    const soaked = Math.max(healthySince + soakMs, this.context.awakeSince + Math.min(soakMs, catchUpMs));
    const needsSoak = stage.clusters.some((one) => this.#isChanged(one)) && !this.#progress.expedited;
    if (!needsSoak || this.alarm.hasCome(soaked)) return undefined;
    return { phase: 'Soaking', message: `Stage ${stage.name} is healthy, and soaks until ${timestamp(soaked)}` };
  }

  #reach(stage: SurveyedStage): Halt | undefined {
    const away = stage.clusters.filter(({ state }) => state === 'Unreachable').map(({ cluster }) => cluster);
    const most = portionOf(stage.maxUnreachable ?? 0, stage, Math.floor);
    if (away.length <= most || !this.#everyone.some((one) => one.isBehind || this.#isChanged(one))) return undefined;
    const message = `Stage ${stage.name} is paused: ${someOf(away)} cannot be reached, and maxUnreachable is ${most}`;
    return { phase: 'Blocked', message };
  }

  #release(stage: SurveyedStage): Halt | undefined {
    const isBusy = (one: Standing) => isTroubled(one) || (one.isBehind && one.state !== 'Unreachable');
    let free = portionOf(stage.maxConcurrency ?? Infinity, stage, Math.ceil);
    free -= stage.clusters.filter((one) => this.#has(one) && isBusy(one)).length;
    for (const one of stage.clusters.filter((other) => !this.#has(other))) {
      if (!one.isBehind || one.state === 'Unreachable' || free-- > 0) this.#give(one, stage);
    }

    const busy = stage.clusters.filter(isBusy);
    if (busy.length === 0) return undefined;
    const given = busy.filter((one) => this.#has(one));
    const moving = given.find(({ isBehind, state }) => isBehind || state === 'Progressing');
    const done = `${stage.clusters.length - busy.length} of ${count(stage.clusters.length, 'cluster')} done`;
    const why = (moving ?? given[0])?.message;
    return {
      phase: moving ? 'Progressing' : 'Blocked',
      message: `Stage ${stage.name}: ${done}${why ? `; ${why}` : ''}`,
    };
  }

  /** The revision goes no further while a cluster of these stages that was changed by it does not show it healthy. */
  #relapseIn(stages: readonly SurveyedStage[]): Halt | undefined {
    for (const { name, clusters } of stages) {
      const ailing = clusters.find((one) => this.#has(one) && this.#isChanged(one) && isTroubled(one));
      if (!ailing) continue;
      this.#progress = { ...this.#progress, healthySince: undefined };
      return {
        phase: ailing.state === 'Progressing' ? 'Progressing' : 'Blocked',
        message: `Stage ${name} is not healthy any more; ${ailing.message}`,
      };
    }
    return undefined;
  }
}
