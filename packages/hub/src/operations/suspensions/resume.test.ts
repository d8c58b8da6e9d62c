import { expect, test } from 'vitest';
import { applyObjects } from '../../applications/apply.ts';
import { Simulation } from '../../planning/simulation.fixture.ts';
import { recordReport } from '../../running/leading/record-report.ts';
import { resume } from './resume.ts';
import { suspend } from './suspend.ts';

const app = 'shop';
const pod = (container) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web', namespace: app },
  spec: { containers: [{ name: 'app', image: 'v1', args: ['--mode', 'fast'], ...container }] },
});
const stage = (name) => ({ name, targetCluster: { clusterNames: [name] } });
const staging = {
  apiVersion: 'flotilla.dev/v1alpha1',
  kind: 'RolloutPolicy',
  metadata: { name: 'web', namespace: app },
  spec: { applications: [app], stages: [stage('canary'), stage('prod')] },
};
const edit = (name, actual) => ({ field: `spec.containers[name=app].${name}`, actual });

/** A suspended application on the clusters canary and prod. */
class Incident extends Simulation {
  constructor(...policies) {
    super();
    for (const name of ['canary', 'prod']) this.join(name, {});
    for (const policy of policies) this.commit((transaction) => applyObjects(transaction, [policy], {}));
    this.apply({});
    for (let round = 0; round < 3; round++) this.settle();
    this.commit((transaction) => suspend(transaction, { app }));
    this.settle();
  }

  settle() {
    this.report();
    this.schedule();
    this.report();
  }

  apply(container) {
    this.commit((transaction) => applyObjects(transaction, [pod(container)], { app, to: 'all' }));
    this.schedule();
  }

  prodReports(...drift) {
    this.commit(({ draft, now }) => {
      const [{ id, template, generation }] = draft.find('works', 'cluster', 'prod');
      const observed = { health: { status: 'Healthy' }, drift };
      const report = { state: 'Applied', message: '', observed, workId: id, generation, at: now };
      recordReport(draft, 'prod', template, report, now);
    });
  }

  /** Resumes it, and gives the values of the edits that are said to be undone. */
  undone() {
    let result;
    this.commit((transaction) => (result = resume(transaction, { app })));
    return result.undone.flatMap(({ drift }) => drift.map(({ actual }) => actual));
  }
}

test.each([
  ['another image', edit('image', 'fix'), { image: 'other' }, ['fix']],
  ['the same image', edit('image', 'fix'), { image: 'fix' }, []],
  ['other arguments', edit('args', ['--mode', 'safe']), { args: ['--mode', 'slow'] }, [['--mode', 'safe']]],
  ['the same arguments', edit('args', ['--mode', 'safe']), { args: ['--mode', 'safe'] }, []],
  ['a field that was removed', edit('args', undefined), { image: 'other' }, [undefined]],
  ['the same removal', edit('args', undefined), { args: undefined }, []],
  ['an object that was deleted', { field: '' }, { image: 'other' }, [undefined]],
])('a hand edit, and then an apply of %s', (_, handEdit, applied, undone) => {
  for (const hub of [new Incident(), new Incident(staging)]) {
    hub.prodReports(handEdit);
    hub.apply(applied);
    expect(hub.undone()).toEqual(undone);
  }
});

test("the agent's word that an edit equals the waiting content lapses with that content", () => {
  const reported = () => {
    const hub = new Incident(staging);
    hub.apply({ image: 'fix' });
    hub.prodReports({ ...edit('image', 'cut short...'), awaited: true });
    return hub;
  };
  expect(reported().undone()).toEqual([]);
  const hub = reported();
  hub.apply({ image: 'other' });
  expect(hub.undone()).toEqual(['cut short...']);
});

test('the hand edits that a cluster reported before it went down are listed', () => {
  const hub = new Incident();
  hub.prodReports(edit('image', 'fix'));
  hub.commit(({ draft }) => draft.put('memberStatuses', { name: 'prod', ready: 'False', since: 0 }));
  expect(hub.undone()).toEqual(['fix']);
});
