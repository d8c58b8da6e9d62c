import { listAt, mapAt, stringAt, type Json, type JsonObject } from '../json/value.ts';
import { peakOfAmounts, readAmounts, sumOfAmounts, type Amounts } from './amounts.ts';

const onePod: Amounts = new Map([['pods', 1]]);

const declared = (owner: Json, kind: 'requests' | 'limits') => readAmounts(mapAt(owner, 'resources', kind));

/** A missing request defaults to the limit. */
function requestsOfContainer(container: Json): Amounts {
  return new Map([...declared(container, 'limits'), ...declared(container, 'requests')]);
}

/** The most that the containers need at any one time. Init containers run in turn, but a sidecar among them stays. */
function requestsOfContainers(podSpec: JsonObject): Amounts {
  const sidecars: Amounts[] = [];
  const whileStarting = listAt(podSpec, 'initContainers').map((container) => {
    const own = requestsOfContainer(container);
    const together = sumOfAmounts([...sidecars, own]);
    if (stringAt(container, 'restartPolicy') === 'Always') sidecars.push(own);
    return together;
  });
  const whileRunning = sumOfAmounts([...sidecars, ...listAt(podSpec, 'containers').map(requestsOfContainer)]);
  return peakOfAmounts([...whileStarting, whileRunning]);
}

/** What a pod takes from its node, including one pod slot. A pod-level request replaces those of the containers. */
export function requestsOf(podSpec: JsonObject): Amounts {
  const own = new Map([
    ...declared(podSpec, 'limits'),
    ...requestsOfContainers(podSpec),
    ...declared(podSpec, 'requests'),
  ]);
  return sumOfAmounts([own, readAmounts(mapAt(podSpec, 'overhead')), onePod]);
}
