import { keyOf, refOf } from '@flotilla/core';
import { Draft, Snapshot } from '@flotilla/store';
import { everyTemplate } from './affected.ts';
import { contextFor } from './context.ts';
import { decide } from './decide.ts';

export const template = (name = 'web', labels = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: 'shop', labels },
});

export function policy(name, { selector = {}, clusterWide = false, ...clusterAffinity } = {}, spec = {}) {
  return {
    apiVersion: 'policy.karmada.io/v1alpha1',
    kind: clusterWide ? 'ClusterPropagationPolicy' : 'PropagationPolicy',
    metadata: { name, namespace: clusterWide ? undefined : 'shop' },
    spec: {
      resourceSelectors: [{ apiVersion: 'v1', kind: 'ConfigMap', ...selector }],
      placement: { clusterAffinity },
      ...spec,
    },
  };
}

/** A hub's state in memory, with three clusters. */
export class World extends Draft {
  constructor() {
    super(new Snapshot());
    this.join('a', { env: 'prod' }, { provider: 'aws', region: 'eu', zones: ['eu-1', 'eu-2'] });
    this.join('b', { env: 'prod', gpu: 'true' }, { provider: 'gcp', region: 'us', zones: ['us-1'] });
    this.join('c', { env: 'staging' });
  }

  join(name, labels, spec) {
    this.put('members', { name, id: name, clusterUid: name });
    this.store({ apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', metadata: { name, labels }, spec });
  }

  store(body, beside = {}) {
    const key = keyOf(refOf(body));
    this.put('objects', {
      key,
      uid: crypto.randomUUID(),
      applications: [],
      ...this.get('objects', key),
      body,
      ...beside,
    });
    return this;
  }

  /** Commits every decision, and gives what was written. */
  schedule() {
    const context = contextFor(this);
    const writes = [...everyTemplate(this)].flatMap((key) => decide(context, key).writes);
    this.write(writes);
    return writes;
  }

  /** Schedules, and gives the clusters that have a Work which is not a tombstone. */
  clusters() {
    this.schedule();
    return this.all('works')
      .flatMap(({ cluster, tombstone }) => (tombstone ? [] : cluster))
      .sort();
  }
}
