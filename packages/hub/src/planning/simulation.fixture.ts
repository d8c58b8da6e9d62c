import { parseJson, stringifyJson } from '@flotilla/core';
import { everything, markUnobserved, observe } from '@flotilla/scheduler';
import { Draft, MemoryTables } from '@flotilla/store';
import { join } from '../clusters/join.ts';
import { recordReport } from '../running/leading/record-report.ts';
import { begin } from '../writes/transaction.ts';
import { plan } from './plan.ts';

const writer = { manager: 'test' };

function rethrow(_key, error) {
  throw error;
}

/** The hub's own writes and scheduler on a state in memory. The store, its cipher and the agents are simulated. */
export class Simulation {
  state = new MemoryTables();
  hubName = 'simulated';
  subscribers = [];
  catalog = { current: this.state, refresh: async () => {}, subscribe: (one) => this.subscribers.push(one) };
  seal = stringifyJson;
  unseal = parseJson;

  commit(change) {
    this.store((draft) => {
      change(begin(draft, writer));
      markUnobserved(draft);
    });
  }

  /** Commits as the scheduler does, without marking anything as unobserved. */
  store(write) {
    const draft = new Draft(this.state);
    const result = write(draft);
    for (const { table, key, after } of draft.changes()) this.state.set(table, key, after);
    this.state.version = draft.version;
    for (const subscriber of this.subscribers) subscriber.changed(draft.changes());
    return result;
  }

  join(name, labels) {
    this.commit((transaction) => {
      join(transaction, { name, clusterUid: name, labels, access: { server: '', token: '' } });
      transaction.draft.put('memberStatuses', { name, ready: 'True', since: 0 });
    });
  }

  plan(proposal, options = { offline: true, save: true }) {
    return plan(this, writer, proposal, options);
  }

  /** Decides every template, so it does not share the plan's idea of what a change affects. */
  schedule() {
    this.waitReasons = this.store((draft) => observe(draft, everything(draft), Date.now(), rethrow)).waitReasons;
  }

  /** Every Work is carried out, and is healthy. */
  report() {
    this.commit(({ draft, now }) => {
      for (const { id, cluster, template, generation, tombstone } of draft.all('works')) {
        const outcome = tombstone
          ? { state: 'Removed' }
          : { state: 'Applied', observed: { health: { status: 'Healthy' } } };
        recordReport(draft, cluster, template, { ...outcome, message: '', workId: id, generation, at: now }, now);
      }
    });
  }

  /** The content on its way to each cluster, by `cluster/key`. */
  released() {
    const works = this.state.all('works').filter(({ tombstone }) => !tombstone);
    return new Map(
      works.map(({ cluster, template, manifestId }) => [
        `${cluster}/${template}`,
        this.state.get('manifests', manifestId).manifest,
      ]),
    );
  }
}
