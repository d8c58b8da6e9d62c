import { describeKey, resumeCommand } from '@flotilla/core';
import type { Placement, Reader } from '@flotilla/store';

/** For each cluster, why a template is suspended there, by an operator or by one of its policies. */
export function suspensionOf(
  reader: Reader,
  applications: readonly string[],
  placements: readonly Pick<Placement, 'policy' | 'terms' | 'orphanedAt'>[],
): (cluster: string) => string | undefined {
  const orders = reader.all('suspensions');
  const suspending = placements.filter(({ terms, orphanedAt }) => terms.suspension && orphanedAt === undefined);
  return (cluster) => {
    const order = orders.find(
      ({ scope, name }) => scope === 'all' || (scope === 'cluster' ? name === cluster : applications.includes(name)),
    );
    if (order)
      return `the ${order.scope === 'all' ? 'whole fleet' : order.scope} is suspended; see ${resumeCommand(order)}`;
    const placement = suspending.find(
      ({ terms: { suspension } }) =>
        suspension?.dispatching || suspension?.dispatchingOnClusters?.clusterNames?.includes(cluster),
    );
    return placement && `${describeKey(placement.policy)} suspends dispatching`;
  };
}
