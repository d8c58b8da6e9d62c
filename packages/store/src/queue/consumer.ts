import { Loop, type Limiter, type ObjectKey, type PollSchedule } from '@flotilla/core';
import { afterPendingCommands } from '../redis/gather.ts';
import { ActiveJobs, type ActiveJob } from './active-jobs.ts';
import type { Admission } from './admission.ts';
import { DispatchChain } from './dispatch-chain.ts';
import type { JobNotifications } from './job-notifications.ts';
import { jobData, priorities } from './jobs.ts';
import { stallCheckMs, type MemberQueue, type QueueState } from './member-queue.ts';
import { OwnJobs } from './own-jobs.ts';

/** How often a queue is looked at, since a wake-up or a job can be lost. */
const pollMs = 5000;

/** How long after its time a job counts as lost, and the least time between two searches for such jobs. */
const lostAfterMs = 1000;

/** How long keys are gathered for one job: longer while the cluster or the agent has no room for them anyway. */
const gatherMs = { usual: 5, noRoom: 100, crowded: 2000 };

const mostTakenAtOnce = 16;

/** While many clusters are at work, edits beyond this many jobs stay in the queue, where they cost no memory and no lock. */
const mostHeldWhileCrowded = 4;

export interface JobHandler {
  /** How many more keys the agent can use, edits aside. undefined while it can only answer questions. */
  room(): number | undefined;
  /** Resolves once each key has been reconciled since this call, and has a delayed job if it needs one. */
  run(keys: readonly ObjectKey[], isEdit: boolean): Promise<void>;
  answer(question: string): Promise<void>;
}

export interface ConsumerOptions {
  handler: JobHandler;
  pace: Pick<PollSchedule, 'untilNext'>;
  /** Shared by all the agent's queues, thousands of which may get a job at once. */
  limiter: Limiter;
  admission: Admission;
  onError: (error: unknown) => void;
}

/**
 * An agent's end of a cluster's queue. It takes every question and edit at once, and other jobs as the agent has room.
 * So it always holds a part of a backlog too, which a stream of edits cannot starve.
 */
export class Consumer {
  readonly #active: ActiveJobs;
  readonly #own: OwnJobs;
  readonly #chain = new DispatchChain();
  readonly #taking: Loop;
  readonly #adding: Loop;
  readonly #gathered = new Set<ObjectKey>();
  /** A job has been added since the last look, so the next can take it unseen. */
  #expectsJob = false;
  /** The last look left jobs in the queue for lack of room. */
  #hasMore = false;
  /** The last look left edits in the queue, which need no room. */
  #hasEdits = false;
  /** While many clusters are at work, the queues take turns at jobs other than edits. */
  #turn: 'awaited' | 'given' | undefined;
  #wasPaused = false;
  #mustCompare = false;
  #isStopped = false;
  #keysOfLastJob = 1;
  #searchedAt = 0;
  #tookAt = 0;

  /** @param allKeys Reads every object key that the cluster has. */
  constructor(
    private readonly queue: MemberQueue,
    private readonly notifications: JobNotifications,
    private readonly allKeys: () => Promise<ObjectKey[]>,
    private readonly options: ConsumerOptions,
  ) {
    const { pace, onError } = options;
    this.#active = new ActiveJobs(queue, onError);
    this.#own = new OwnJobs(queue);
    this.#taking = new Loop(() => this.#look().finally(() => this.#leaveIfDone()), {
      everyMs: () => pace.untilNext(pollMs),
      onError,
    });
    this.#adding = new Loop(() => this.#addGathered(), { onError });
    this.#taking.wake();
  }

  /** Queues these keys, but none that this agent has queued already. */
  add(keys: Iterable<ObjectKey>): void {
    for (const key of keys) this.#gathered.add(key);
    if (this.#gathered.size === 0) return;
    const { admission, handler } = this.options;
    this.#adding.wake(admission.isCrowded ? gatherMs.crowded : handler.room() ? gatherMs.usual : gatherMs.noRoom);
  }

  /** Queues every key, as soon as the agent can run keys. */
  compareAll(): void {
    this.#mustCompare = true;
    this.#taking.wake();
  }

  /** Gives the key a delayed job or, with no delay, removes the one that it has. A job that is not added counts as lost. */
  async requeue(key: ObjectKey, afterMs: number | undefined): Promise<void> {
    if (afterMs === undefined) return this.#own.cancelDelay(key).catch(this.options.onError);
    await this.#own.delay(key, afterMs).catch(this.options.onError);
    this.#taking.wake(afterMs + 2);
  }

  /** Call this when the agent may have room for more keys, or can no longer run any. */
  refill(): void {
    const room = this.options.handler.room();
    if (room === undefined) this.#leaveIfDone();
    else if (this.#hasMore && room > 0) this.#onNewJob();
  }

  /** Asks Redis only if the last look found a pause, which may have been the brief one of BullMQ's `obliterate`. */
  async isPaused(): Promise<boolean> {
    if (!this.#wasPaused) return false;
    const { isPaused } = await this.queue.peek();
    if (!isPaused) this.#taking.wake();
    return isPaused;
  }

  async stopTaking(): Promise<void> {
    this.#isStopped = true;
    this.options.admission.withdraw(this);
    await Promise.all([this.#taking.stop(), this.#adding.stop()]);
    await this.notifications.unlisten(this.queue.names.wakeUpChannel, this.#onNewJob);
  }

  /** Returns unfinished jobs to the queue. If the cluster has left, removes what this agent has written there since. */
  async close(): Promise<void> {
    await this.#active.giveBack();
    if (!(await this.queue.hasLeft())) return this.queue.wake();
    await this.queue.open().drain(true);
    await this.queue.clear();
  }

  readonly #onNewJob = (): void => {
    this.#expectsJob = true;
    this.#taking.wake();
  };

  async #addGathered(): Promise<void> {
    const keys = [...this.#gathered];
    this.#gathered.clear();
    await this.#own.add('look', keys);
    this.#onNewJob();
  }

  async #look(): Promise<void> {
    const { handler, limiter, admission } = this.options;
    await this.notifications.listen(this.queue.names.wakeUpChannel, this.#onNewJob);
    if (this.#mustCompare && handler.room() !== undefined) await this.#queueAll();

    let count = this.#expectsJob && !admission.isCrowded && (handler.room() ?? 0) > 0 ? 1 : 0;
    this.#expectsJob = false;
    for (;;) {
      if (count > 0) {
        admission.enter(this);
        await limiter.pass();
      }
      if (this.#isStopped) return;
      const [startedAt, held] = [Date.now(), this.#active.size];
      // The peek follows in the same write. Asking for a job that is not there would cost another sync of the disk.
      const peeked = afterPendingCommands().then(() => this.queue.peek());
      const [state, ...taken] = await Promise.all([peeked, ...Array.from({ length: count }, () => this.#takeOne())]);
      const got = taken.filter(Boolean).length;
      if (this.#isStopped) return;
      // A queue that is paused or limited shows jobs and gives out none.
      const cameDue = state.nextDelayedAt >= startedAt && state.nextDelayedAt <= Date.now();
      const isRefused = count > 0 && got === 0 && !cameDue;
      count = this.#wanted(state);
      if (count === 0 || isRefused) return this.#settle(state, startedAt, held + got);
    }
  }

  /** How many jobs to take now. */
  #wanted({ first, edits, changes, background, nextDelayedAt }: QueueState): number {
    const room = this.options.handler.room();
    const due = nextDelayedAt <= Date.now() ? 1 : 0;
    const others = Math.min(changes + background + due, Math.ceil((room ?? 0) / this.#keysOfLastJob));
    const wanted = edits + (others > 0 && this.#takeTurn() ? others : 0);
    const most = this.options.admission.isCrowded ? Math.max(mostHeldWhileCrowded - this.#active.size, 0) : Infinity;
    return Math.min(first + (room === undefined ? 0 : Math.min(wanted, most)), mostTakenAtOnce);
  }

  /** Returns false if the queue must wait for its turn. It is then looked at again. */
  #takeTurn(): boolean {
    const { admission } = this.options;
    if (this.#turn === 'awaited') return false;
    if (this.#turn === 'given' || !admission.isCrowded) {
      this.#turn = undefined;
      return true;
    }
    this.#turn = 'awaited';
    admission.wait(this, () => {
      this.#turn = 'given';
      this.#taking.wake();
    });
    return false;
  }

  /** An unreachable member's jobs stay active for the whole outage, and must not keep the other queues waiting. */
  #leaveIfDone(): void {
    const { admission, handler } = this.options;
    if (this.#isStopped || this.#active.size === 0 || handler.room() === undefined) admission.leave(this);
  }

  /** Returns whether there was a job. */
  async #takeOne(): Promise<boolean> {
    const job = await this.#active.take();
    if (!job) return false;
    this.#tookAt = performance.now();
    if (!this.#isStopped) this.options.admission.enter(this);
    this.#run(job)
      .then(() => this.#active.complete(job))
      .finally(() => this.#leaveIfDone())
      // BullMQ adds a key's next retry only when this one is complete.
      .then(() => (job.name === 'retry' || this.#hasEdits ? this.#taking.wake() : this.refill()))
      .catch(this.options.onError);
    return true;
  }

  async #run({ name, data: untrusted, priority }: ActiveJob): Promise<void> {
    const { data } = jobData.safeParse(untrusted);
    if (!data) return;
    if ('question' in data) return this.options.handler.answer(data.question);
    if (data.dispatch) this.#chain.add(data.dispatch);
    this.#own.taken(name, data.keys);
    if (priority !== priorities.edit) this.#keysOfLastJob = Math.max(data.keys.length, 1);
    return this.options.handler.run(data.keys, priority === priorities.edit);
  }

  /**
   * Does what is left when no job can be taken.
   * @param seenAt A time before `state` was read.
   * @param held The most of its active jobs that can be this agent's.
   */
  async #settle(state: QueueState, seenAt: number, held: number): Promise<void> {
    this.#wasPaused = state.isPaused;
    const untilDelayed = state.nextDelayedAt - Date.now();
    if (untilDelayed > 0) this.#taking.wake(untilDelayed + 1);
    const hasOthers = state.changes + state.background > 0 || untilDelayed <= 0;
    this.#hasEdits = state.edits > 0;
    this.#hasMore = this.#hasEdits || (hasOthers && this.#turn !== 'awaited');
    if (this.options.handler.room() !== undefined) this.#searchForLost(state, seenAt);
    if (state.active > held) {
      this.#taking.wake(stallCheckMs / 2);
      await this.#active.returnStalled();
    } else if (this.#active.size === 0 && performance.now() - this.#tookAt > lostAfterMs) {
      await this.#active.closeWorker();
    }
  }

  #searchForLost({ lastDispatch, first, edits, changes }: QueueState, seenAt: number): void {
    if (first + edits + changes > 0) return;
    if (Math.abs(seenAt - this.#searchedAt) >= lostAfterMs) {
      this.#searchedAt = seenAt;
      if (this.#chain.hasGap(lastDispatch)) this.compareAll();
      if (!this.#hasMore && this.#turn !== 'awaited') this.add(this.#own.takeOverdue(seenAt - lostAfterMs));
    }
    if (this.#chain.isInDoubt) this.#taking.wake(lostAfterMs);
  }

  async #queueAll(): Promise<void> {
    // The dispatch is read first, so that the keys include those of every dispatch up to it.
    const [{ lastDispatch }, keys] = await Promise.all([this.queue.peek(), this.allKeys()]);
    this.#mustCompare = false;
    this.#chain.startAt(lastDispatch);
    await this.#own.add('compare', keys);
  }
}
