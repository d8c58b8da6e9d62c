import { clusterKey, compareText, shownScale, stringAt, taintsOf, type ClusterDetails } from '@flotilla/core';
import type { Member, Reader } from '@flotilla/store';
import { shownReadiness } from '../../status/readiness.ts';

function detailsOf(reader: Reader, { name, pull, workers, qps }: Member): ClusterDetails {
  const body = reader.get('objects', clusterKey(name))?.body;
  const { ready, message, since, agent, kubernetesVersion } = shownReadiness(reader, name);
  const capacity = ready === 'True' ? reader.get('capacities', name) : undefined;
  return {
    name,
    ready,
    message,
    since: since || undefined,
    mode: pull ? 'pull' : 'push',
    agent,
    kubernetesVersion,
    provider: stringAt(body, 'spec', 'provider'),
    region: stringAt(body, 'spec', 'region'),
    labels: body?.metadata.labels ?? {},
    taints: taintsOf(body),
    ...shownScale({ workers, qps }),
    capacity: capacity?.summary,
    capacityUnknown: capacity?.problem,
  };
}

export function clusterDetails(reader: Reader): ClusterDetails[] {
  const details = reader.all('members').map((member) => detailsOf(reader, member));
  return details.sort((a, b) => compareText(a.name, b.name));
}
