import { count, someOf, timestamp, type RolloutPhase, type RolloutPolicy } from '@flotilla/core';
import type { Position, Progress, Rollout } from '@flotilla/store';
import type { Alarm, Context } from '../context.ts';
import type { Standing, SurveyedStage } from './survey.ts';

const defaultDeadlineSeconds = 600;

/** After a restart, a soak goes on for this long at least, so that the agents can tell what happened meanwhile. */
const catchUpMs = 10_000;

/** Where a revision stands once it can go no further for now. */
export interface Halt {
  phase: Extract<RolloutPhase, 'Progressing' | 'Soaking' | 'AwaitingApproval' | 'Blocked' | 'Failed' | 'Complete'>;
  message: string;
}

/** @param round How a share becomes a number of clusters. */
function portionOf(portion: number | string, { clusters }: SurveyedStage, round: (exact: number) => number): number {
  return typeof portion === 'number' ? portion : round((parseInt(portion) * clusters.length) / 100);
}

function names(clusters: readonly Standing[]): string {
  return someOf(clusters.map(({ cluster }) => cluster));
}

export function needsApproval({ name, approval, clusters }: SurveyedStage, { approved, hurried }: Progress): boolean {
  return approval === 'Manual' && !hurried && !approved.includes(name) && clusters.some(({ isBehind }) => isBehind);
}

/** Stops the deadlines of all but these clusters, and starts theirs. */
export function withClocks(positions: Iterable<Position>, running: ReadonlySet<string>, context: Context): Position[] {
  const { now, awakeSince } = context;
  return [...positions].map((position) => {
    const { cluster, waitedMs, waitingSince } = position;
    if (running.has(cluster)) return { ...position, waitingSince: waitingSince ?? now };
    const waited = waitingSince === undefined ? 0 : Math.max(now - Math.max(waitingSince, awakeSince), 0);
    return { ...position, waitedMs: waitedMs + waited, waitingSince: undefined };
  });
}

/** Takes one revision through its stages, as far as it can go at this moment. */
export class StageRun {
  readonly #positions: Map<string, Position>;
  readonly #running = new Set<string>();
  #progress: Progress;

  constructor(
    private readonly context: Context,
    private readonly alarm: Alarm,
    private readonly policy: RolloutPolicy,
    private readonly rollout: Rollout,
    private readonly revision: number,
  ) {
    this.#positions = new Map(rollout.positions.map((position) => [position.cluster, position]));
    this.#progress = rollout.progress;
  }

  run(stages: readonly SurveyedStage[]): { rollout: Rollout; halt: Halt } {
    const halt = this.#advance(stages);
    const positions = withClocks(this.#positions.values(), this.#running, this.context);
    return { rollout: { ...this.rollout, positions, progress: this.#progress }, halt };
  }

  #advance(stages: readonly SurveyedStage[]): Halt {
    const everyone = stages.flatMap(({ clusters }) => clusters);
    const complete: Halt = { phase: 'Complete', message: '' };
    if (this.#positions.size === 0 && !everyone.some(({ isBehind }) => isBehind)) return complete;
    const failed = everyone.find((one) => this.#has(one) && !one.isBehind && one.state === 'Failed');
    if (failed) return { phase: 'Failed', message: failed.message ?? '' };

    const started = stages.findIndex(({ name }) => name === this.#progress.stage);
    for (const [index, stage] of stages.entries()) {
      if (stage.clusters.length === 0) continue;
      if (index < started) {
        // A cluster that joins a stage which has passed has nothing to wait for.
        if (!needsApproval(stage, this.#progress)) for (const one of stage.clusters) this.#give(one, stage);
        const relapse = this.#watchPassed(stage);
        if (relapse) return relapse;
        continue;
      }
      if (needsApproval(stage, this.#progress)) {
        return { phase: 'AwaitingApproval', message: `Stage ${stage.name} needs an approval` };
      }
      if (index > started) this.#progress = { ...this.#progress, stage: stage.name, healthySince: undefined };
      const halt = this.#work(stage);
      if (halt) return halt;
    }
    return complete;
  }

  #has({ cluster }: Standing): boolean {
    return this.#positions.get(cluster)?.revision === this.revision;
  }

  #give(standing: Standing, { name: stage }: SurveyedStage): void {
    if (this.#has(standing)) return;
    const { cluster, isBehind } = standing;
    const changed = isBehind || this.#positions.get(cluster)?.changed === true;
    this.#positions.set(cluster, { cluster, revision: this.revision, stage, changed, waitedMs: 0 });
  }

  /** Nothing once the stage is healthy and has soaked. */
  #work(stage: SurveyedStage): Halt | undefined {
    const halt = this.#reach(stage) ?? this.#release(stage);
    const healthySince = halt ? undefined : (this.#progress.healthySince ?? this.context.now);
    this.#progress = { ...this.#progress, healthySince };
    if (healthySince === undefined) return halt;

    const hasChanged = stage.clusters.some(({ cluster }) => this.#positions.get(cluster)?.changed);
    const soakMs = (stage.soakSeconds ?? 0) * 1000;
    const soaked = Math.max(healthySince + soakMs, this.context.awakeSince + Math.min(soakMs, catchUpMs));
    if (!hasChanged || this.#progress.hurried || this.alarm.hasCome(soaked)) return undefined;
    return { phase: 'Soaking', message: `Stage ${stage.name} is healthy, and soaks until ${timestamp(soaked)}` };
  }

  #reach(stage: SurveyedStage): Halt | undefined {
    const away = stage.clusters.filter(({ state }) => state === 'Unreachable');
    const most = portionOf(stage.maxUnreachable ?? 0, stage, Math.floor);
    if (away.length <= most) return undefined;
    const message = `Stage ${stage.name} is paused: ${names(away)} cannot be reached, and maxUnreachable is ${most}`;
    return { phase: 'Blocked', message };
  }

  #release(stage: SurveyedStage): Halt | undefined {
    const isBusy = (one: Standing) => one.state !== 'Unreachable' && (one.isBehind || one.state !== 'Healthy');
    let free = portionOf(stage.maxConcurrency ?? Infinity, stage, Math.ceil);
    free -= stage.clusters.filter((one) => this.#has(one) && isBusy(one)).length;
    for (const one of stage.clusters.filter((other) => !this.#has(other))) {
      if (!one.isBehind || one.state === 'Unreachable' || free-- > 0) this.#give(one, stage);
    }

    const busy = stage.clusters.filter(isBusy);
    const given = busy.filter((one) => this.#has(one));
    const timed = given.filter(({ isBehind, state }) => isBehind || state !== 'Blocked');
    const late = this.#time(timed);
    if (late) return late;
    if (busy.length === 0) return undefined;

    const done = `${stage.clusters.length - busy.length} of ${count(stage.clusters.length, 'cluster')} done`;
    const [awaited = given[0]] = timed;
    const message = `Stage ${stage.name}: ${done}${awaited?.message ? `; ${awaited.message}` : ''}`;
    return { phase: timed.length > 0 ? 'Progressing' : 'Blocked', message };
  }

  /** The revision goes no further while a cluster that has passed with it is unhealthy again. */
  #watchPassed({ name, clusters }: SurveyedStage): Halt | undefined {
    const ailing = clusters.filter(
      (one) => this.#has(one) && this.#positions.get(one.cluster)?.changed && one.state === 'Progressing',
    );
    if (!ailing[0]) return undefined;
    this.#progress = { ...this.#progress, healthySince: undefined };
    return (
      this.#time(ailing) ?? {
        phase: 'Progressing',
        message: `Stage ${name} is not healthy any more; ${ailing[0].message}`,
      }
    );
  }

  /** Runs these clusters' deadlines, and fails if one has passed. */
  #time(waiting: readonly Standing[]): Halt | undefined {
    for (const { cluster } of waiting) this.#running.add(cluster);
    const late = waiting.find((one) => !one.isBehind && this.#isLate(one));
    return late && { phase: 'Failed', message: `not healthy within ${this.#deadlineSeconds} s: ${late.message}` };
  }

  get #deadlineSeconds(): number {
    return this.policy.spec.progressDeadlineSeconds ?? defaultDeadlineSeconds;
  }

  #isLate({ cluster }: Standing): boolean {
    const { now, awakeSince } = this.context;
    const { waitedMs = 0, waitingSince = now } = this.#positions.get(cluster) ?? {};
    return this.alarm.hasCome(Math.max(waitingSince, awakeSince) + this.#deadlineSeconds * 1000 - waitedMs);
  }
}
