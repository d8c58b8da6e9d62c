export function namespace(name) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}

export function configMap(namespace, name, data = { key: 'value' }) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data };
}

export function secret(namespace, name, stringData) {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, stringData };
}

export function deployment(namespace, name, { image = 'nginx:1.27', ...spec } = {}) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'app', image }] } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace },
    spec: { selector: { matchLabels: labels }, template, ...spec },
  };
}

/** Defines the kind Widget, which takes any fields, in a group of the test's own. */
export function widgetDefinition(group, scope = 'Namespaced') {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope,
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
}

export function widget(group, namespace, name, spec = {}) {
  return { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name, namespace }, spec };
}

/** A policy that selects these objects by name: a PropagationPolicy if given a namespace, else a cluster-wide one. */
export function policy(namespace, name, objects, spec = {}) {
  const resourceSelectors = objects.map(({ apiVersion, kind, metadata }) => ({
    apiVersion,
    kind,
    name: metadata.name,
    namespace: metadata.namespace,
  }));
  return {
    apiVersion: 'policy.karmada.io/v1alpha1',
    kind: namespace ? 'PropagationPolicy' : 'ClusterPropagationPolicy',
    metadata: { name, namespace },
    spec: { resourceSelectors, ...spec },
  };
}

/** Likewise an OverridePolicy or a ClusterOverridePolicy, with these rules. */
export function overridePolicy(namespace, name, objects, ...overrideRules) {
  const kind = namespace ? 'OverridePolicy' : 'ClusterOverridePolicy';
  return { ...policy(namespace, name, objects, { overrideRules }), kind };
}

/** The part of a policy's spec that places on these clusters. */
export function on(...clusterNames) {
  return { placement: { clusterAffinity: { clusterNames } } };
}

/** A `replicaScheduling` that gives the first cluster the first weight, and so on. */
export function byWeights(clusters, weights) {
  const staticWeightList = weights.map((weight, at) => ({
    targetCluster: { clusterNames: [clusters[at].name] },
    weight,
  }));
  return {
    replicaSchedulingType: 'Divided',
    replicaDivisionPreference: 'Weighted',
    weightPreference: { staticWeightList },
  };
}

export function withMetadata(object, metadata) {
  return { ...object, metadata: { ...object.metadata, ...metadata } };
}
