import { contextFor } from '../context.ts';
import { deployment, key, placing, template, World } from '../world.fixture.ts';
import { applyAction, cutForAction } from './actions.ts';

export const selectors = [
  { apiVersion: 'apps/v1', kind: 'Deployment' },
  { apiVersion: 'v1', kind: 'ConfigMap' },
];
export const env = (value) => ({ labelSelector: { matchLabels: { env: value } } });
export const web = (image, rest = {}) => deployment({ image, ...rest });
export const settings = (value) => ({ ...template('settings'), data: { value } });
export const everywhere = placing({}, { resourceSelectors: selectors });

/** Cluster c is the canary, and a and b come after it. */
export const staging = ({ canary = {}, prod = {}, ...spec } = {}) => ({
  apiVersion: 'flotilla.dev/v1alpha1',
  kind: 'RolloutPolicy',
  metadata: { name: 'web', namespace: 'shop' },
  spec: {
    resourceSelectors: selectors,
    stages: [
      { name: 'canary', targetCluster: env('staging'), ...canary },
      { name: 'prod', targetCluster: env('prod'), ...prod },
    ],
    ...spec,
  },
});

export class Rolling extends World {
  /** Has `v1` everywhere, as its first good revision. */
  static at(options?, placement = everywhere) {
    return new Rolling()
      .store(placement)
      .store(web('v1'))
      .store(settings('v1'))
      .well('a', 'b', 'c')
      .store(staging(options))
      .pass(0);
  }

  well(...clusters) {
    return this.report('Healthy', ...clusters);
  }

  get rollout() {
    this.schedule();
    return this.draft.get('rollouts', key(staging()));
  }

  /** Such as `v1 v1 v2`, for the clusters in order of name. */
  images() {
    const released = this.released(web(''));
    const clusters = this.draft
      .all('members')
      .map(({ name }) => name)
      .sort();
    return clusters.map((name) => released[name]?.spec.template.spec.containers[0].image ?? '-').join(' ');
  }

  order(action, rest = {}) {
    const order = { action, ...rest };
    const { rollout } = this;
    this.draft.write(cutForAction(contextFor(this.draft, this.now), rollout, order));
    const settled = this.draft.get('rollouts', rollout.policy);
    this.draft.put('rollouts', applyAction(contextFor(this.draft, this.now), settled, order));
    return this;
  }
}
