/** Simulates a Ready node. Do not use it on the shared members: every test's hub would count its capacity. */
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
