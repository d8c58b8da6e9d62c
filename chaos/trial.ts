import { pollFor, sleep } from '@flotilla/core';
import { Member } from '../bench/rig/member.ts';
import { kindOf } from '../bench/workload.ts';
import { configMap, foreign } from './changes/application.ts';
import { Writer } from './changes/writer.ts';
import { History } from './checks/history.ts';
import { missteps, type Violation } from './checks/order.ts';
import { noise, type WriteCounts } from './checks/silence.ts';
import { aim, inflict, type Fault } from './faults/inflict.ts';
import { planFaults } from './faults/plan.ts';
import { Random } from './random.ts';
import type { Rig } from './rig/rig.ts';
import { StorageWatch } from './rig/storage.ts';

export interface TrialOptions {
  seed: string;
  faults: number;
  longestMs: number;
  quietMs: number;
  onFault: (fault: Fault) => void;
}

/** Each is used by two applications. */
const strategies = ['ServerSideApply', 'Update', 'MergePatch', 'ThreeWayMerge'];

/** Longer than any backoff, so a fleet that is still wrong then will stay so. */
const settleMs = 150_000;

/** Changes under faults, and then the verdict. */
export class Trial {
  readonly histories: History[];
  readonly #members: Map<string, Member>;
  readonly #writers: Writer[];
  #storage: StorageWatch | undefined;

  constructor(
    private readonly rig: Rig,
    private readonly options: TrialOptions,
  ) {
    const access = { hubs: rig.hubs, catchUp: async () => this.#storage?.catchUp() };
    this.#members = new Map(rig.fleet.clusters.map((cluster) => [cluster.name, new Member(cluster)]));
    this.#writers = [...strategies, ...strategies].map(
      (strategy, index) =>
        new Writer(new History(`${strategy.toLowerCase()}-${index}`), strategy, options.seed, access),
    );
    this.histories = this.#writers.map(({ history }) => history);
  }

  /** Gives the violations of the first step that has any. */
  async run(): Promise<Violation[]> {
    const { watch, ended } = await StorageWatch.open(this.rig.fleet.etcdUrl, (namespace, sighting) =>
      this.histories.find(({ application }) => application === namespace)?.add(sighting),
    );
    this.#storage = watch;
    const steps = [() => this.#begin(), () => this.#storm(), () => this.#settle(), () => this.#rest()];
    for (const step of steps) {
      const found = await Promise.race([step(), ended]);
      const violations = [...this.#breaches(), ...found];
      if (violations.length > 0) return violations;
    }
    return [];
  }

  /** What is wrong whenever it is seen. */
  #breaches(): Violation[] {
    const crashed = this.rig.services.filter(({ hasCrashed }) => hasCrashed);
    return [
      ...crashed.map(({ name }) => ({ message: `${name} has ended by itself`, story: [] })),
      ...this.histories.flatMap(missteps),
    ];
  }

  async #begin(): Promise<Violation[]> {
    const plant = async (member: Member, name: string) => {
      await member.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
      await member.apply(configMap(name, foreign, { owner: 'someone else' }));
    };
    const members = [...this.#members.values()];
    await Promise.all(members.flatMap((member) => this.histories.map(({ application }) => plant(member, application))));
    // The brake would hold these prunes and moves for a person to confirm.
    await this.rig.hubs[0]?.brakeSettings({ objectsPercent: 100, clustersPercent: 100 });
    await Promise.all(this.#writers.map((writer) => writer.write()));
    return this.#settle();
  }

  /** Ends early at a breach. */
  async #storm(): Promise<Violation[]> {
    const { seed, faults, longestMs, onFault } = this.options;
    const plan = planFaults(faults, longestMs, new Random(`${seed} faults`));
    const end = new AbortController();
    const { signal } = end;
    const onStart = (fault: Fault) => {
      onFault(fault);
      if (this.#breaches().length > 0) end.abort();
    };
    const aimed = plan.map((fault) => aim(fault, this.rig.targets));
    await Promise.all([
      inflict(aimed, { gapMs: Math.max(longestMs / 12, 300), signal, onStart }).finally(() => end.abort()),
      ...this.#writers.map((writer) => writer.run(signal)),
    ]);
    const links = [...this.rig.targets['link to Redis'], ...this.rig.targets['link to a member']];
    await Promise.all(links.map((link) => link.drained()));
    return [];
  }

  async #settle(): Promise<Violation[]> {
    let unsettled: Violation[] = [];
    const isSettled = async () => {
      unsettled = (await Promise.all(this.#writers.map((writer) => writer.unsettled()))).flat();
      return unsettled.length === 0 || undefined;
    };
    await pollFor(isSettled, settleMs, 250);
    return unsettled;
  }

  async #rest(): Promise<Violation[]> {
    const before = await this.#writeCounts();
    await sleep(this.options.quietMs);
    return [...noise(before, await this.#writeCounts()), ...(await this.#settle())];
  }

  async #writeCounts(): Promise<WriteCounts> {
    const kinds = ['ConfigMap', 'Namespace'].map((kind) => kindOf({ apiVersion: 'v1', kind }));
    const count = async ([name, member]: [string, Member]) =>
      [name, (await member.requestCounts(kinds)).writes] as const;
    return new Map(await Promise.all([...this.#members].map(count)));
  }
}
