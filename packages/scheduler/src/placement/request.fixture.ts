export function candidate(name, { labels = {}, down = false, ...spec } = {}) {
  const metadata = { name, labels };
  return { name, down, cluster: { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', metadata, spec } };
}

/** A request with nothing placed, barred or avoided, unless given. `rooms` maps a cluster to its room. */
export function requestFor({ rooms = {}, ...given }) {
  const room = (cluster) => rooms[cluster] ?? 0;
  return { template: 'web', rules: {}, room, last: [], excluded: new Map(), avoided: new Set(), ...given };
}

/** `{ east: 2 }`, with `'whole'` for a cluster that gets the object undivided. */
export function sharesOf(choice) {
  if (choice.outcome !== 'placed') return choice.reason;
  return Object.fromEntries(choice.targets.map(({ cluster, replicas = 'whole' }) => [cluster, replicas]));
}

export const targetsOf = (shares) =>
  Object.entries(shares).map(([cluster, replicas]) => (replicas === 'whole' ? { cluster } : { cluster, replicas }));

export const byRoom = {
  replicaDivisionPreference: 'Weighted',
  weightPreference: { dynamicWeight: 'AvailableReplicas' },
};
export const aggregated = { replicaDivisionPreference: 'Aggregated' };
export const byWeights = (weights) => ({
  weightPreference: {
    staticWeightList: Object.entries(weights).map(([name, weight]) => ({
      targetCluster: { clusterNames: [name] },
      weight,
    })),
  },
});
