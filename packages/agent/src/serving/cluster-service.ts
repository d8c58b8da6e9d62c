import { describeKey, Loop, messageOf, sameJson, sleep, type ObjectKey } from '@flotilla/core';
import {
  LeaseLost,
  type AgentSide,
  type Answer,
  type Question,
  type Consumer,
  type Job,
  type MemberConfig,
  type Report,
} from '@flotilla/store';
import type { Logger } from 'pino';
import { Executor } from '../executor/executor.ts';
import { kindNotServed } from '../executor/target.ts';
import { readNamespace } from '../importing/read-namespace.ts';
import { leave } from '../removal/leave.ts';
import { MemberConnection } from '../member/connection.ts';
import { Discovery } from '../member/discovery.ts';
import type { Member } from '../member/member.ts';
import { Schemas } from '../member/schemas.ts';
import { Watches } from '../watching/watches.ts';
import { probe, type Health } from './health.ts';

const tickMs = 1000;
const heartbeatMs = 3000;
const rediscoverMs = 60_000;
const graceMs = 5000;

const logLevels = {
  Applied: 'debug',
  Removed: 'debug',
  Waiting: 'debug',
  Left: 'info',
  Retrying: 'warn',
  Failed: 'warn',
} as const;

/** Serves one cluster for as long as the lease lasts. Its workers, heartbeat and caches start and stop together. */
export class ClusterService {
  readonly #member: Member;
  readonly #executor: Executor;
  readonly #watches: Watches;
  readonly #loops: Record<'lease' | 'heartbeat' | 'due' | 'queue', Loop>;
  readonly #inHand = new Map<ObjectKey, Promise<unknown>>();
  /** Keys in hand whose objects have changed meanwhile, most often by the write in hand. */
  readonly #changedInHand = new Set<ObjectKey>();
  readonly #toQueue = new Set<ObjectKey>();
  readonly #waitingForKinds = new Set<ObjectKey>();
  #consumer: Consumer | undefined;
  #health: Health | undefined;
  #kinds: { hash?: string; readAt: number } = { readAt: -Infinity };
  #stopping: Promise<void> | undefined;

  constructor(
    private readonly side: AgentSide,
    private config: MemberConfig,
    private readonly agentId: string,
    private readonly log: Logger,
  ) {
    const connection = new MemberConnection(config.access);
    connection.qps = config.qps;
    const discovery = new Discovery(connection, () => this.#kindsChanged());
    this.#member = { hubName: config.hubName, connection, discovery, schemas: new Schemas(connection), log };
    this.#watches = new Watches(connection, (keys) => this.#objectsChanged(keys));
    this.#executor = new Executor(this.#member, side, this.#watches);
    const onError = (error: unknown) => this.#onError(error);
    this.#loops = {
      lease: new Loop(() => this.#renew(), { everyMs: tickMs, onError }),
      heartbeat: new Loop(() => this.#beat(), { everyMs: heartbeatMs, onError }),
      queue: new Loop(() => this.#flush(), { onError }),
      due: new Loop(async () => this.#health?.reachable && side.enqueueDue(), { everyMs: tickMs, onError }),
    };
    for (const loop of Object.values(this.#loops)) loop.wake();
  }

  get stopping(): boolean {
    return this.#stopping !== undefined;
  }

  /** Gives the jobs in hand a few seconds to finish, then lets go of the lease. */
  stop(): Promise<void> {
    return (this.#stopping ??= this.#windDown());
  }

  async #windDown(): Promise<void> {
    const loops = Promise.all(Object.values(this.#loops).map((loop) => loop.stop()));
    await this.#consumer?.close(graceMs);
    this.#watches.stop();
    await this.#member.connection.close();
    await loops;
    await this.side
      .release()
      .catch((error: unknown) => this.log.debug(`The lease is left to expire: ${messageOf(error)}`));
  }

  #onError(error: unknown): void {
    if (this.stopping) return;
    this.log.warn(messageOf(error));
    if (error instanceof LeaseLost) void this.stop();
  }

  async #renew(): Promise<void> {
    const config = await this.side.renew();
    // The agent starts a new service, with the new credential.
    if (!sameJson(config.access, this.config.access)) return void this.stop();
    if (config.workers !== this.config.workers) this.log.info(`Scaled to ${config.workers} workers`);
    this.config = config;
    this.#member.connection.qps = config.qps;
    this.#consumer?.setConcurrency(config.workers);
  }

  async #beat(): Promise<void> {
    const last = this.#health;
    const health = await probe(this.#member.connection, last);
    const kindsHash = health.reachable ? await this.#publishKinds() : this.#kinds.hash;
    if (this.stopping) return;

    const { reachable, ...status } = health;
    const isNews = !sameJson(health, last) || kindsHash !== this.#kinds.hash;
    await this.side.beat({ ...status, kindsHash, agent: this.agentId, at: Date.now() }, isNews);
    this.#kinds.hash = kindsHash;
    if (health.reason !== last?.reason) this.log[health.ready ? 'info' : 'warn'](health.message);
    this.#health = health;
    if (reachable && !last?.reachable) await this.side.enqueueAll();
    if (this.stopping) return;
    this.#consumer ??= this.side.consume({
      workers: this.config.workers,
      handle: (job) => this.#handle(job),
      onError: (error) => this.log.debug(`Queue: ${messageOf(error)}`),
    });
  }

  /** Gives the hash of what is published. */
  async #publishKinds(): Promise<string | undefined> {
    const { discovery } = this.#member;
    const isStale = performance.now() - this.#kinds.readAt > rediscoverMs;
    if (isStale) this.#kinds.readAt = performance.now();
    const served = await (isStale ? discovery.fresh() : discovery.known()).catch((error: unknown) =>
      this.#onError(error),
    );
    if (served && served.hash !== this.#kinds.hash) await this.side.publishKinds(served.hash, served.all);
    return served?.hash ?? this.#kinds.hash;
  }

  #kindsChanged(): void {
    this.#loops.heartbeat.wake(200);
    this.#enqueue([...this.#waitingForKinds]);
    this.#waitingForKinds.clear();
  }

  #objectsChanged(keys: ObjectKey[]): void {
    for (const key of keys) if (this.#inHand.has(key)) this.#changedInHand.add(key);
    this.#enqueue(keys.filter((key) => !this.#inHand.has(key)));
  }

  /** A key that Redis does not take now is queued later, since no watch will tell of that change again. */
  #enqueue(keys: ObjectKey[]): void {
    for (const key of keys) this.#toQueue.add(key);
    if (keys.length > 0) this.#loops.queue.wake();
  }

  async #flush(): Promise<void> {
    const keys = [...this.#toQueue];
    this.#toQueue.clear();
    await this.side.enqueue(keys).catch((error: unknown) => {
      for (const key of keys) this.#toQueue.add(key);
      throw error;
    });
  }

  #answer(question: Question): Promise<Answer> {
    return question.type === 'leave'
      ? leave(this.#member, this.config.access)
      : readNamespace(this.#member, question.namespace);
  }

  async #handle(job: Job): Promise<void> {
    if ('question' in job) return this.side.answer(job.question, (question) => this.#answer(question));
    const { key } = job;
    // After a lost job lock the queue can hand out a key that is still in hand.
    const turn = (this.#inHand.get(key) ?? Promise.resolve()).then(() => this.#reconcile(key));
    this.#inHand.set(key, turn);
    const version = await turn;
    if (this.#inHand.get(key) !== turn) return;
    this.#inHand.delete(key);
    if (this.#changedInHand.delete(key) && (version === undefined || version !== this.#watches.versionOf(key)))
      this.#enqueue([key]);
  }

  /** Gives the version of the object that it went by. It never fails: a key that is not concluded is queued again. */
  async #reconcile(key: ObjectKey): Promise<string | undefined> {
    if (!this.#health?.reachable) return undefined;
    try {
      const { report, againInMs, version } = await this.#executor.reconcile(key);
      if (againInMs !== undefined) this.#loops.due.wake(againInMs + 5);
      if (report?.reason === kindNotServed) this.#waitingForKinds.add(key);
      else this.#waitingForKinds.delete(key);
      if (report) this.#logReport(key, report);
      return version;
    } catch (error) {
      this.#onError(error);
      // The new holder must look at whatever this one may just have written.
      if (error instanceof LeaseLost) await this.side.enqueue([key]).catch(() => {});
      else void sleep(tickMs).then(() => this.#enqueue([key]));
      return undefined;
    }
  }

  #logReport(key: ObjectKey, { state, message, workId, conflicts }: Report): void {
    const fields = { object: describeKey(key), workId, conflicts };
    if (conflicts > 0) this.log.info(fields, 'Met a conflict, and read the object again');
    this.log[logLevels[state]](fields, message ? `${state}: ${message}` : state);
  }
}
