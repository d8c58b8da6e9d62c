/** Descriptions of the fields that several kinds have. See `KindDescriptor.fields`. */
export const sharedFields: Record<string, string> = {
  spec: 'What is asked for.',
  status: 'What the hub has observed. It is ignored in a write.',

  resourceSelectors: 'The objects that the policy is for. One that fits any selector is selected.',
  'resourceSelectors.apiVersion': 'Such as apps/v1. Only the group counts.',
  'resourceSelectors.kind': 'Such as Deployment.',
  'resourceSelectors.namespace': 'Only objects in this namespace. A namespaced policy can name only its own.',
  'resourceSelectors.name': 'Only the object of this name. With it, labelSelector has no effect.',
  'resourceSelectors.labelSelector': 'Only objects with these labels.',
  matchLabels: 'Labels that must all have exactly these values.',
  matchExpressions: 'Requirements that must all hold.',
  'matchExpressions.key': 'The label or the field to look at.',
  'matchExpressions.operator': 'How it is compared with the values.',
  'matchExpressions.values': 'For In and NotIn, which need at least one.',

  clusterNames: 'Only the clusters of these names.',
  exclude: 'Never the clusters of these names.',
  labelSelector: 'Only clusters with these labels.',
  fieldSelector: 'Only clusters with this provider, region or zone.',
  targetCluster: 'The clusters that this is for. Every part that is given must hold; without any, all clusters fit.',

  healthyWhen: 'A CEL expression over the live object, in place of the built-in rules of health.',
  failedWhen:
    'A CEL expression over the live object. When it holds, the object has failed, which ends a wait or a rollout.',
};
