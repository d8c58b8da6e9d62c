import { Fault, keyOf } from '@flotilla/core';
import { expect, test } from 'vitest';
import { executeProposal } from '../planning/forecast.ts';
import { pickerFor, randomLabels, randomProposal } from '../planning/proposals.fixture.ts';
import { Simulation } from '../planning/simulation.fixture.ts';
import { fleetStatus } from './fleet-status.ts';
import { SettledStatuses } from './settled-statuses.ts';

test('after any commit, a status that was kept is the one that would be worked out', () => {
  let reused = 0;
  for (let seed = 1; seed <= 15; seed++) {
    const [pick, hub] = [pickerFor(seed), new Simulation()];
    const settled = new SettledStatuses(hub.catalog, 1);
    hub.subscribers.push({
      changed() {
        const fresh = fleetStatus(hub.state, {});
        reused += fresh.templates.filter((template) => settled.get(keyOf(template))).length;
        expect(fleetStatus(hub.state, {}, { settled }), `With seed ${seed}`).toEqual(fresh);
      },
    });
    for (const name of ['m0', 'm1', 'm2']) hub.join(name, randomLabels(pick));
    for (let step = 0; step < 12; step++) {
      try {
        hub.commit((transaction) => executeProposal(transaction, randomProposal(pick, hub.state)));
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
      }
      hub.schedule();
      hub.report();
      const ready = pick('True', 'True', 'False');
      if (step % 4 === 3) hub.commit(({ draft }) => draft.put('memberStatuses', { name: 'm0', ready, since: 0 }));
    }
  }
  expect(reused).toBeGreaterThan(100);
});
