import type { Resource } from '@flotilla/core';
import { atMost, median, rounded } from './figures.ts';
import type { Rig } from './rig/rig.ts';
import { policyFor, workload } from './workload.ts';

const [namespaces, pairs] = [25, 200];
const rounds = 5;
const maxSeconds = 1;

/** How long a plan for one edit takes, with every member's dry run, on a hub that holds many templates. */
export async function plan({ hub, members }: Rig): Promise<string[]> {
  console.log(`\nA plan for one edit among ${2 * namespaces * pairs} templates on ${members.length} members`);
  const deployments: Resource[] = [];
  for (let index = 0; index < namespaces; index++) {
    const namespace = `plan-${index}`;
    const objects = workload(namespace, pairs);
    await hub.client.apply([...objects, policyFor(namespace)]);
    await hub.settled(namespace);
    deployments.push(...objects.slice(0, 1));
  }

  const samples: number[] = [];
  for (const deployment of deployments.slice(0, rounds)) {
    const edited = { ...deployment, metadata: { ...deployment.metadata, labels: { edited: 'true' } } };
    const start = performance.now();
    const planned = await hub.client.plan([edited]);
    samples.push((performance.now() - start) / 1000);
    const checked = planned.clusters.filter(({ changes: [change] }) => change?.check.result === 'passed');
    if (checked.length < members.length) return ['a member did not check its part of the plan'];
  }
  console.log(`  median ${rounded(median(samples))} s; rounds ${samples.map(rounded).join(', ')}`);
  return atMost(maxSeconds, Math.max(...samples), 's', 'the slowest plan');
}
