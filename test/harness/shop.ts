import { expect, vi } from 'vitest';
import { configMap, deployment, policy } from './objects.ts';
import { kubectl } from './programs.ts';
import { uniqueName } from './scratch.ts';

export const until = (check, timeout = 30_000) => vi.waitFor(check, { timeout, interval: 100 });

export const env = (value) => ({ labelSelector: { matchLabels: { env: value } } });

export const deployments = { apiVersion: 'apps/v1', kind: 'Deployment' };
export const resourceSelectors = [deployments, { apiVersion: 'v1', kind: 'ConfigMap' }];

/** Options for `staging` by which production needs an approval. */
export const manual = { second: { approval: 'Manual' } };

/** A Deployment and its ConfigMap in a namespace of their own, under the RolloutPolicy `web`. */
export class Shop {
  ns = uniqueName();
  placing = policy(this.ns, 'everywhere', [], { resourceSelectors });

  /**
   * @param fleet A `hub` that has joined the member `canary` as env=staging, and `prod` through a `proxy` as env=prod,
   * and the `kubelets` of `workloadsForFile`.
   */
  constructor(fleet) {
    Object.assign(this, fleet);
  }

  /** Creates a shop with `v1` everywhere, as revision 1. `options` configures the stages of later revisions. */
  static async open(fleet, options?) {
    const shop = new Shop(fleet);
    await shop.hub.client.apply([shop.web('v1'), shop.settings('v1'), shop.placing, shop.staging()]);
    await shop.reaches('Complete');
    await shop.hub.client.apply([shop.staging(options)]);
    return shop;
  }

  /** With the tag `bad` it fails within seconds. With `bad-slow` its pods crash too, but it takes ten minutes to fail. */
  web(tag, spec = {}) {
    const progressDeadlineSeconds = tag === 'bad' ? 1 : 600;
    return deployment(this.ns, 'web', { image: `app:${tag}`, progressDeadlineSeconds, ...spec });
  }

  settings(value) {
    return configMap(this.ns, 'settings', { value });
  }

  staging({ first = {}, second = {}, ...spec } = {}) {
    const stages = [
      { name: 'canary', targetCluster: env('staging'), ...first },
      { name: 'prod', targetCluster: env('prod'), ...second },
    ];
    const metadata = { name: 'web', namespace: this.ns };
    return {
      apiVersion: 'flotilla.dev/v1alpha1',
      kind: 'RolloutPolicy',
      metadata,
      spec: { resourceSelectors, stages, ...spec },
    };
  }

  /** The pods that the cluster gets from now on do not start, until `thaw`. */
  freeze(cluster) {
    this.kubelets[cluster.name].pause(this.ns);
  }

  thaw(cluster) {
    this.kubelets[cluster.name].resume(this.ns);
  }

  rollout(action = 'status', more = {}) {
    return this.hub.client.rollout({ action, name: 'web', namespace: this.ns, ...more });
  }

  reaches(phase, more = {}) {
    return until(async () => expect(await this.rollout()).toMatchObject({ phase, ...more }));
  }

  run(verb, ...flags) {
    return this.hub.run(['rollout', verb, 'web', '-n', this.ns, ...flags]);
  }

  /** Such as `v2 v1`, for the canary and then production. */
  async tags(clusters = [this.canary, this.prod]) {
    const objects = await Promise.all(clusters.map((cluster) => cluster.get(this.web(''))));
    return objects.map((one) => one?.spec.template.spec.containers[0].image.slice(4) ?? '-').join(' ');
  }

  has(tags, clusters?) {
    return until(async () => expect(await this.tags(clusters)).toBe(tags));
  }

  get #sentToProd() {
    return this.proxy.requests.filter(({ method, url }) => method !== 'GET' && url.includes(`/${this.ns}/`));
  }

  get writesToProd() {
    return this.#sentToProd.length;
  }

  /** Every image tag that the hub has sent to production, in order. A tag that was sent twice in a row counts once. */
  get tagsSentToProd() {
    const tags = this.#sentToProd
      .filter(({ url }) => !url.includes('dryRun'))
      .flatMap(({ body }) => /"app:([^"]+)"/.exec(`${body}`)?.[1] ?? []);
    return tags.filter((tag, index) => tag !== tags[index - 1]);
  }

  kubectlStatus(...flags) {
    return kubectl(this.hub, ['rollout', 'status', 'deployment/web', '-n', this.ns, ...flags]);
  }
}
