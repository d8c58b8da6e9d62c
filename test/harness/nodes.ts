/** Simulates a node that is Ready. It is not for the shared members, where every test's hub would count its room. */
export function addNode(cluster, name, resources, { labels, taints } = {}) {
  const allocatable = { memory: '64Gi', pods: 110, ...resources };
  return cluster.must('POST', '/api/v1/nodes', {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels },
    spec: { taints },
    status: { capacity: allocatable, allocatable, conditions: [{ type: 'Ready', status: 'True' }] },
  });
}
