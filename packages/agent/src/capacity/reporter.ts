import { hash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Loop, type Capacity } from '@flotilla/core';
import type { AgentSide } from '@flotilla/store';
import type { MemberConnection } from '../member/connection.ts';
import { probe } from '../member/probe.ts';
import { ListWatch } from '../watching/list-watch.ts';
import { FactCache } from './fact-cache.ts';
import { nodeFacts, podFacts } from './facts.ts';
import { measure } from './measure.ts';

const allNodes = { path: '/api/v1/nodes', query: {} };
const unfinishedPods = {
  path: '/api/v1/pods',
  query: { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' },
};

const debounceMs = 50;
/** A change is published at once. This only restores a report that Redis has lost. */
const recheckMs = 60_000;
const firstReportTimeoutMs = 10_000;

/** The shortest interval between reports caused by pod changes. It grows with the nodes, as the report does. */
const podPauseMs = (nodes: number) => Math.min(1000 + 20 * nodes, 10_000);

/** Watches a member's nodes and pods, and publishes its free capacity whenever that changes. */
export class CapacityReporter {
  readonly #nodes = new FactCache(nodeFacts, () => this.#loop.wake(debounceMs));
  readonly #pods = new FactCache(podFacts, () =>
    this.#loop.wake(Math.max(debounceMs, this.#podsDueAt - performance.now())),
  );
  readonly #loop: Loop;
  readonly #watches: ListWatch[];
  #podsDueAt = 0;
  #isStopped = false;
  #endWait: (() => void) | undefined;

  constructor(
    private readonly connection: MemberConnection,
    private readonly side: AgentSide,
    onError: (error: unknown) => void,
    /** A namespace-scoped account may watch neither nodes nor all pods. */
    private readonly isNamespaceScoped = false,
  ) {
    this.#loop = new Loop(() => this.#report(), { everyMs: () => connection.pace.untilNext(recheckMs), onError });
    if (isNamespaceScoped) this.#loop.wake();
    this.#watches = isNamespaceScoped
      ? []
      : [new ListWatch(connection, allNodes, this.#nodes), new ListWatch(connection, unfinishedPods, this.#pods)];
  }

  /** Resolves once the hub has a report, from this agent or an earlier one, or after a timeout. */
  async firstReport(): Promise<void> {
    const published = new Promise<void>((resolve) => (this.#endWait = resolve));
    if ((await this.side.capacityHash()) || this.#isStopped) return;
    await Promise.race([published, setTimeout(firstReportTimeoutMs, undefined, { ref: false })]);
  }

  stop(): Promise<void> {
    this.#isStopped = true;
    this.#endWait?.();
    for (const watch of this.#watches) watch.stop();
    return this.#loop.stop();
  }

  async #report(): Promise<void> {
    const capacity = await this.#read();
    if (!capacity || this.#isStopped) return;
    const digest = hash('sha1', JSON.stringify(capacity));
    if (digest !== (await this.side.capacityHash())) await this.side.publishCapacity(digest, capacity);
    this.#endWait?.();
  }

  /** Undefined while the lists load or the member is down. The hub keeps the last report, for the member's return. */
  async #read(): Promise<Capacity | undefined> {
    if (this.isNamespaceScoped)
      return { pools: [], problem: 'It was joined with --namespace, so its nodes are not watched' };
    const failure = this.#nodes.problem ?? this.#pods.problem;
    if (failure !== undefined) {
      const problem = `Its ${this.#nodes.problem === undefined ? 'pods' : 'nodes'} cannot be listed: ${failure}`;
      return (await probe(this.connection, undefined)).ready ? { pools: [], problem } : undefined;
    }
    const [nodes, pods] = [this.#nodes.all(), this.#pods.all()];
    if (!nodes || !pods) return undefined;
    this.#podsDueAt = performance.now() + podPauseMs(nodes.length);
    return measure(nodes, pods);
  }
}
