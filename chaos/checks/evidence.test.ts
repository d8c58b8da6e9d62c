import { expect, test } from 'vitest';
import { readDeployment } from '../changes/release.ts';
import { ReleaseHistory, evidenceViolations } from './evidence.ts';

const stages = ['canary', 'eu', 'us'];
const given = (cluster, version = 2) => ({ type: 'given', cluster, version });
const healthy = (cluster, version = 2) => ({ type: 'healthy', cluster, version });
const claimed = (claim, version = 2) => ({ type: 'claimed', claim, version });
const badOn = (cluster) => ({ type: 'released', version: 2, flaw: { cluster, tag: 'bad' } });
const runs = (clusters, version = 2) => clusters.flatMap((one) => [given(one, version), healthy(one, version)]);

/** The violations in these events, after version 1 has run everywhere. */
function violationsOf(events) {
  const history = new ReleaseHistory('shop', stages);
  for (const event of [...runs(stages, 1), ...events]) history.add(event);
  return evidenceViolations(history).map(({ message }) => message);
}

test.each([
  ['a release that goes stage by stage', [...runs(stages), claimed('Complete'), claimed('last good')]],
  ['a bad release that is taken back', [badOn('canary'), given('canary'), given('canary', 1), claimed('last good', 1)]],
  ['a release that is bad at its second stage', [badOn('eu'), ...runs(['canary']), given('eu')]],
  ['a late write of a superseded release', [...runs(['canary']), given('canary', 3), given('eu')]],
])('%s passes', (_, events) => {
  expect(violationsOf(events)).toEqual([]);
});

test.each([
  [[badOn('canary'), given('canary'), given('eu')], 'reached eu, and had not worked on canary'],
  [[badOn('canary'), ...runs(['canary']), given('eu')], 'reached eu, and had not worked on canary'],
  [[given('canary'), given('eu'), healthy('canary')], 'reached eu, and had not worked on canary'],
  [[...runs(['canary']), given('us')], 'reached us, and had not worked on eu'],
  [[given('canary'), ...runs(['canary'], 3), given('eu')], 'reached eu, and had not worked on canary'],
  [[...runs(['canary', 'eu']), given('us'), claimed('Complete')], 'got "Complete", and had not worked on us'],
  [[badOn('us'), ...runs(stages), claimed('last good')], 'got "last good", and had not worked on us'],
  [
    [given('canary'), ...runs(stages, 3), claimed('exit 0 of --wait=healthy')],
    'got "exit 0 of --wait=healthy", and had not worked on canary, eu, us',
  ],
])('history %# fails', (events, what) => {
  expect(violationsOf(events)).toEqual([`shop: version 2 ${what}`]);
});

test.each([
  [{}, true],
  [{ observedGeneration: 4 }, false],
  [{ replicas: 3 }, false],
  [{ updatedReplicas: 0 }, false],
  [{ availableReplicas: 1 }, false],
])('whether a Deployment with %o is healthy: %s', (change, isHealthy) => {
  const deployment = {
    metadata: { generation: 5 },
    spec: { template: { spec: { containers: [{ image: 'web:good-12' }] } } },
    status: { observedGeneration: 5, replicas: 2, updatedReplicas: 2, availableReplicas: 2, ...change },
  };
  expect(readDeployment(deployment)).toEqual({ version: 12, isHealthy });
});
