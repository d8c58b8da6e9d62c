import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { workloadOf } from '../workloads/workload.ts';
import { choose } from './choose.ts';
import { candidate, requestFor } from './request.fixture.ts';

const file = new URL('../../../../test/fixtures/karmada-cases/cases.json', import.meta.url);
const { fleet, cases } = JSON.parse(readFileSync(file, 'utf8'));
const candidates = fleet.map(({ name, labels, spec }) => candidate(name, { labels, ...spec }));
/** Each replica of the cases asks for one CPU. */
const rooms = Object.fromEntries(fleet.map(({ name, cpu }) => [name, cpu]));

/** One policy and one workload, then changes to the workload alone. */
function isAboutPlacing({ steps: [first, ...later] }) {
  const isWorkload = ({ kind }) => ['Deployment', 'StatefulSet', 'Job'].includes(kind);
  const [policy, workload, ...others] = first.apply;
  const isPair = policy.kind === 'PropagationPolicy' && workload && isWorkload(workload) && others.length === 0;
  const isPlain = Object.keys(policy.spec ?? {}).every((key) => ['resourceSelectors', 'placement'].includes(key));
  return isPair && isPlain && !first.refused && later.every((step) => step.apply?.every(isWorkload));
}

const counts = ({ replicas, parallelism, completions }) => ({ replicas, parallelism, completions });
const mapValues = (map, change) => Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value)]));

test('places as Karmada did in each of its recorded cases', () => {
  const placing = cases.filter(isAboutPlacing);
  expect(placing.length).toBeGreaterThan(25);
  for (const { name, steps } of placing) {
    const rules = steps[0].apply[0].spec.placement;
    let last = [];
    for (const { apply, members } of steps) {
      const template = apply.at(-1);
      const { replicas, withShare } = workloadOf(undefined, template);
      last = choose(requestFor({ rules, candidates, replicas, rooms, last })).targets ?? last;
      const assigned = last.map(({ cluster }) => [cluster, counts(withShare(template, last, cluster).spec)]);
      expect(Object.fromEntries(assigned), name).toEqual(
        mapValues(members, (objects) => counts(Object.values(objects)[0])),
      );
    }
  }
});
