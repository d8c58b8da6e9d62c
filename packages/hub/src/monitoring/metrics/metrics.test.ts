import { expect, test } from 'vitest';
import { applyObjects } from '../../applications/apply.ts';
import { Simulation } from '../../planning/simulation.fixture.ts';
import { Metrics } from './metrics.ts';

test('a new leader times the applies of its own term, and none that it only followed', async () => {
  const hub = new Simulation();
  const metrics = new Metrics(hub.catalog, { read: async () => new Map() });
  const deploy = (name) => {
    const map = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'shop', name } };
    hub.commit((transaction) => applyObjects(transaction, [map], { app: name, to: 'all' }));
    hub.schedule();
    hub.report();
  };
  hub.join('a', {});
  deploy('followed');
  metrics.startCounting();
  deploy('led');
  for (const { template, report } of hub.state.all('works')) metrics.count('a', template, { ...report, conflicts: 0 });
  expect(await metrics.scrape()).toContain('flotilla_apply_duration_seconds_count{cluster="a"} 1\n');
});
