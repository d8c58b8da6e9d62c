import { setTimeout } from 'node:timers/promises';
import {
  describeKey,
  isKind,
  Loop,
  messageOf,
  refOfKey,
  sleep,
  type GroupKind,
  type ObjectKey,
  type ObjectRef,
  type PollSchedule,
} from '@flotilla/core';
import { LeaseLost, redisFault, type Consumer, type Job, type Report } from '@flotilla/store';
import { Executor } from '../executor/executor.ts';
import { Inspector } from '../health/inspector.ts';
import { PodWatches } from '../health/pod-watches.ts';
import { isAutoscalerKind } from '../ignoring/autoscalers.ts';
import { kindNotServed } from '../member/target.ts';
import { answer, type QuestionContext } from '../questions/answers.ts';
import { Strays } from '../watching/strays.ts';
import { Watches } from '../watching/watches.ts';
import { WorkerPool, type InFlightCount } from './worker-pool.ts';

const tickMs = 1000;
const graceMs = 5000;

const logLevels = {
  Applied: 'debug',
  Removed: 'debug',
  Waiting: 'debug',
  Left: 'info',
  Retrying: 'warn',
  Failed: 'warn',
} as const;

/**
 * Feeds one cluster's executor. A key enters the work queue from a BullMQ job, from a watch event, or from the `due`
 * set in Redis. That set holds each unsettled key with the time of its next try, which covers retries and lost jobs.
 */
export class Workers {
  readonly strays: Strays;
  readonly #executor: Executor;
  readonly #watches: Watches;
  readonly #pods: PodWatches;
  readonly #pool: WorkerPool;
  readonly #dueLoop: Loop;
  /** Running keys whose objects have changed during the run, most often by the run's own write. */
  readonly #changedWhileRunning = new Set<ObjectKey>();
  /** Keys whose kind the member does not serve. They are queued when its kinds change. */
  readonly #waitingForKinds = new Set<ObjectKey>();
  /** Keys whose health rule has changed since their last try, and which therefore skip their backoff. */
  readonly #urgent = new Set<ObjectKey>();
  readonly #answering = new Set<Promise<void>>();
  #consumer: Consumer | undefined;
  #isReachable = false;
  #isStopped = false;
  #handled = 0;

  constructor(
    private readonly cluster: QuestionContext,
    private readonly shared: { inFlight: InFlightCount; pace: PollSchedule },
    private readonly onError: (error: unknown) => void,
  ) {
    const { member, side } = cluster;
    this.#watches = new Watches(
      member.connection,
      (keys) => this.#objectsChanged(keys),
      () => this.strays.wake(),
    );
    this.strays = new Strays(cluster, this.#watches, shared.pace, (error) =>
      member.log.debug(`Strays: ${messageOf(error)}`),
    );
    this.#pods = new PodWatches(member.connection, (keys) => this.#pool.add(keys));
    this.#executor = new Executor(member, side, this.#watches, new Inspector(member, this.#pods));
    this.#pool = new WorkerPool(shared.inFlight, (key) => this.#reconcile(key));
    this.#dueLoop = new Loop(async () => this.#isReachable && this.#pool.add(await side.takeDue()), {
      everyMs: () => shared.pace.untilNext(tickMs),
      onError,
    });
    this.#dueLoop.wake();
  }

  get load(): { active: number; handled: number } {
    return { active: this.#pool.active, handled: this.#handled };
  }

  /** Keys are skipped while the member is unreachable, and all are queued when it is back. */
  async setReachable(isReachable: boolean): Promise<void> {
    const isBack = isReachable && !this.#isReachable;
    this.#isReachable = isReachable;
    if (!isBack) return;
    const keys = await this.cluster.side.allKeys().catch((error: unknown) => {
      this.#isReachable = false;
      throw error;
    });
    this.#pool.add(keys);
  }

  /** Safe to call again: there is only ever one consumer. */
  start(workers: number): void {
    this.#consumer ??= this.cluster.side.consume({
      pace: this.shared.pace,
      take: (job) => this.#take(job),
      onError: (error) => this.cluster.member.log.debug(`Queue: ${messageOf(error)}`),
    });
    this.scale(workers);
  }

  scale(workers: number): void {
    if (this.#consumer && !this.#isStopped) this.#pool.resize(workers);
  }

  /** Waits only a few seconds for running keys, which would never finish without Redis or with a frozen member. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    // Not awaited: the scan only reads, and ends when the connection is closed.
    void this.strays.stop();
    const answered = this.#consumer?.stop().then(() => Promise.all(this.#answering));
    const finished = Promise.allSettled([this.#dueLoop.stop(), this.#pool.stop(), answered]);
    await Promise.race([finished, setTimeout(graceMs, undefined, { ref: false })]);
    this.#watches.stop();
    this.#pods.stop();
    await this.cluster.side.requeueForNextAgent(this.#pool.unfinished).catch(() => {});
  }

  kindsChanged(): void {
    this.#pool.add([...this.#waitingForKinds]);
    this.#waitingForKinds.clear();
  }

  async healthRulesChanged(kinds: readonly GroupKind[]): Promise<void> {
    if (kinds.length === 0) return;
    const keys = (await this.cluster.side.allKeys()).filter((key) => kinds.some((kind) => isKind(refOfKey(key), kind)));
    for (const key of keys) this.#urgent.add(key);
    this.#pool.add(keys);
  }

  /** Removals follow a change's writes, so replica counts that the same change set were left to the autoscaler. */
  async #autoscalerRemoved(namespace: string): Promise<void> {
    const mayHaveBeenScaled = (ref: ObjectRef) => ref.namespace === namespace && !isAutoscalerKind(ref);
    this.#pool.add((await this.cluster.side.allKeys()).filter((key) => mayHaveBeenScaled(refOfKey(key))));
  }

  #objectsChanged(keys: ObjectKey[]): void {
    for (const key of keys) if (this.#pool.isRunning(key)) this.#changedWhileRunning.add(key);
    this.#pool.add(keys.filter((key) => !this.#pool.isRunning(key)));
  }

  #take(job: Job): void {
    if ('keys' in job) return this.#pool.add(job.keys, true);
    const answering = this.cluster.side
      .answer(job.question, (question) => answer(this.cluster, question))
      .catch(this.onError)
      .finally(() => this.#answering.delete(answering));
    this.#answering.add(answering);
  }

  /** Returns whether the key must be queued again at once. */
  async #reconcile(key: ObjectKey): Promise<boolean> {
    if (!this.#isReachable) return false;
    try {
      const { report, requeueAfterMs, version } = await this.#executor.reconcile(key, this.#urgent.delete(key));
      this.#handled++;
      if (requeueAfterMs !== undefined) this.#dueLoop.wake(requeueAfterMs + 5);
      if (report?.reason === kindNotServed) this.#waitingForKinds.add(key);
      else this.#waitingForKinds.delete(key);
      if (report) this.#logReport(key, report);
      if (report?.state === 'Removed' && isAutoscalerKind(refOfKey(key)))
        await this.#autoscalerRemoved(refOfKey(key).namespace);
      return (
        this.#changedWhileRunning.delete(key) && (version === undefined || version !== this.#watches.versionOf(key))
      );
    } catch (error) {
      this.onError(error);
      // The lease's new holder must reconcile whatever this agent may just have written.
      if (error instanceof LeaseLost) await this.cluster.side.requeueForNextAgent([key]).catch(() => {});
      else await this.#retryLater(key, error);
      return false;
    }
  }

  /** A Redis failure would hit the next key too, so in that case the worker also waits. */
  async #retryLater(key: ObjectKey, error: unknown): Promise<void> {
    const later = sleep(tickMs).then(() => this.#pool.add([key]));
    if (redisFault(error)) await later;
  }

  #logReport(key: ObjectKey, { state, message, workId, conflicts }: Report): void {
    const { log } = this.cluster.member;
    if (conflicts === 0 && !log.isLevelEnabled(logLevels[state])) return;
    const fields = { object: describeKey(key), workId, conflicts };
    if (conflicts > 0) log.info(fields, 'Met a conflict, and read the object again');
    log[logLevels[state]](fields, message ? `${state}: ${message}` : state);
  }
}
