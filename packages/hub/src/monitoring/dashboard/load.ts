import type { LoadReport, LoadSeries } from '@flotilla/core';
import type { Change, DepthsByCluster, Reader } from '@flotilla/store';
import { isQueued } from '../../status/work-state.ts';

const stepMs = 5000;
const steps = 60;

const stepAt = (time: number) => Math.floor(time / stepMs);

/** A time step in which the queue's depth changed. */
interface Sample {
  step: number;
  /** The depth at the start of the step. `peak` is the highest depth within it. */
  initial: number;
  peak: number;
  answered: number;
}

/** Its depths, and those of its samples, are counted from `base`. */
interface Queue {
  /** The depth when the history began. It is worked out when first asked for, since that reads the cluster's Works. */
  base?: number;
  depth: number;
  samples: Sample[];
}

/** Each cluster's queue depth and throughput over five minutes. Fed by commits, so an idle fleet costs nothing. */
export class LoadHistory {
  readonly #queues = new Map<string, Queue>();
  readonly #firstStep: number;

  /** @param reader Every later change to it must be passed to `follow`. */
  constructor(
    private readonly reader: Reader,
    now: number,
  ) {
    this.#firstStep = stepAt(now);
  }

  follow(changes: readonly Change[], now: number): void {
    for (const change of changes) {
      if (change.table !== 'works') continue;
      const delta = Number(isQueued(change.after)) - Number(isQueued(change.before));
      const work = change.after ?? change.before;
      if (work && delta !== 0) this.#record(this.#queueOf(work.cluster), delta, stepAt(now));
    }
    for (const { table, key, after } of changes) if (table === 'members' && !after) this.#queues.delete(key);
  }

  /** @param depths What the queues hold now. */
  report(clusters: readonly string[], depths: DepthsByCluster, now: number): LoadReport {
    const series = clusters.map((cluster) => {
      const { works = 0, jobs } = depths.get(cluster) ?? {};
      return { cluster, queued: works, jobs, ...this.#historyOf(cluster, now) };
    });
    return { stepSeconds: stepMs / 1000, steps, series };
  }

  #queueOf(cluster: string): Queue {
    const queue = this.#queues.get(cluster) ?? { depth: 0, samples: [] };
    this.#queues.set(cluster, queue);
    return queue;
  }

  #record(queue: Queue, delta: number, step: number): void {
    let sample = queue.samples.at(-1);
    if (sample?.step !== step) {
      sample = { step, initial: queue.depth, peak: queue.depth, answered: 0 };
      queue.samples = [...queue.samples.filter((earlier) => earlier.step > step - steps), sample];
    }
    queue.depth += delta;
    sample.peak = Math.max(sample.peak, queue.depth);
    if (delta < 0) sample.answered++;
  }

  #baseOf(cluster: string): number {
    if (!this.reader.get('members', cluster)) return 0;
    const queue = this.#queueOf(cluster);
    return (queue.base ??= this.reader.find('works', 'cluster', cluster).filter(isQueued).length - queue.depth);
  }

  #historyOf(cluster: string, now: number): Pick<LoadSeries, 'depth' | 'answered'> {
    const base = this.#baseOf(cluster);
    const { depth: queued = 0, samples = [] } = this.#queues.get(cluster) ?? {};
    const first = Math.max(this.#firstStep, stepAt(now) - steps + 1);
    const points = Array.from({ length: stepAt(now) - first + 1 }, (_, index) => {
      const next = samples.find(({ step }) => step >= first + index);
      // In a step without a sample, the depth equals the initial depth of the next sample.
      return next?.step === first + index ? next : { peak: next?.initial ?? queued, answered: 0 };
    });
    return { depth: points.map(({ peak }) => base + peak), answered: points.map(({ answered }) => answered) };
  }
}
