import { lastAppliedAnnotation } from '@flotilla/core';

/** What tells the items of each list apart. Any other list is one value. */
const byName = ({ name }) => name;
const itemKeys = {
  containers: byName,
  initContainers: byName,
  imagePullSecrets: byName,
  env: byName,
  volumes: byName,
  routes: byName,
  volumeMounts: ({ mountPath }) => mountPath,
  ports: ({ port, containerPort, protocol = 'TCP' }) => `${port ?? containerPort}-${protocol}`,
  tags: (tag) => tag,
};
const wholeMaps = ['nodeSelector', 'selector'];

/** Each cluster allocates its own. */
export const allocated = ['clusterIP', 'clusterIPs', 'nodePort', 'healthCheckNodePort'];

const isBookkeeping = (key) =>
  key.startsWith('flotilla.dev/') || [lastAppliedAnnotation, 'deprecated.daemonset.template.generation'].includes(key);

function flatten(value, path, key) {
  if (value === null || value === undefined || isBookkeeping(key) || allocated.includes(key)) return [];
  if (Array.isArray(value) && itemKeys[key]) {
    const names = value.map(itemKeys[key]);
    const repeats = (index) => names.slice(0, index).filter((name) => name === names[index]).length;
    return value.flatMap((item, index) =>
      flatten(item, `${path}[${String(names[index])}${'+'.repeat(repeats(index))}]`, ''),
    );
  }
  if (typeof value !== 'object') return [`${path}=${JSON.stringify(value)}`];
  if (Object.keys(value).length === 0) return key === 'emptyDir' ? [`${path}={}`] : [];
  if (Array.isArray(value) || wholeMaps.includes(key)) return [`${path}=${JSON.stringify(value)}`];
  return Object.entries(value).flatMap(([name, child]) => flatten(child, `${path}.${name}`, name));
}

/** An object's content as lines such as `.spec.ports[80-TCP].name="http"`. It shares no code with the product's merge. */
export function factsOf({ metadata: { labels, annotations }, spec }): string[] {
  return flatten({ labels, annotations, spec }, '', '');
}

export const pathOfFact = (fact) => fact.slice(0, fact.indexOf('='));

/** The names of the first container's variables. Their order matters, since one may refer to another. */
export function variablesOf({ spec }): string[] {
  const pod = (spec.jobTemplate?.spec ?? spec).template?.spec;
  return pod?.containers.find(({ name }) => name === 'app').env?.map(byName) ?? [];
}
