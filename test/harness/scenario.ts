import { expect, vi } from 'vitest';
import { pathTo } from './api.ts';
import { configMap, policy } from './objects.ts';
import { uniqueName } from './scratch.ts';

export const writingStrategies = ['ServerSideApply', 'Update', 'MergePatch', 'ThreeWayMerge'];

/** An ApplyPolicy that selects these objects by name, or a ClusterApplyPolicy if one of them has no namespace. */
export function applyPolicyFor(name, objects, rules) {
  const namespace = objects.every(({ metadata }) => metadata.namespace) ? objects[0].metadata.namespace : undefined;
  const kind = namespace ? 'ApplyPolicy' : 'ClusterApplyPolicy';
  return { ...policy(namespace, name, objects, rules), apiVersion: 'flotilla.dev/v1alpha1', kind };
}

/** A copy of the object, as `change` leaves it. */
export function edited(object, change) {
  const copy = structuredClone(object);
  change(copy);
  return copy;
}

function verbOf({ method, contentType }) {
  if (method !== 'PATCH') return method;
  return contentType.includes('apply') ? 'APPLY' : 'MERGE';
}

/** One test's application, in a namespace of its own and under one ApplyPolicy, on a hub that has joined a proxy. */
export class Scenario {
  ns = uniqueName();
  #objects = [];
  #rechecks = 0;

  constructor(hub, proxy, rules) {
    Object.assign(this, { hub, proxy, rules });
  }

  async submit(...objects) {
    this.#objects = objects;
    await this.hub.client.apply([...objects, applyPolicyFor(this.ns, objects, this.rules)], {
      app: this.ns,
      to: 'all',
    });
  }

  async deploy(...objects) {
    await this.submit(...objects);
    await this.hub.settled(objects);
  }

  /** Submits the object, and gives the message that it fails with. */
  async failure(object) {
    await this.submit(object);
    await vi.waitFor(async () => expect(await this.hub.statesOf(object)).toEqual({ [this.proxy.name]: 'Failed' }), {
      timeout: 60_000,
      interval: 100,
    });
    return (await this.targetOf(object)).message;
  }

  async targetOf(object) {
    return (await this.hub.statusOf(object)).targets.find(({ cluster }) => cluster === this.proxy.name);
  }

  /** The writes sent for this object, refused ones too, each with a `verb`: APPLY, MERGE, PUT or DELETE. */
  writes(object) {
    return this.proxy.requests
      .filter(({ method, url }) => method !== 'GET' && url.split('?')[0] === pathTo(object))
      .map((request) => ({ verb: verbOf(request), body: request.body }));
  }

  verbs(object) {
    return this.writes(object).map(({ verb }) => verb);
  }

  /**
   * Returns once the agent has compared the last submitted objects again. Deploying a marker lets its watches catch up.
   * Changing a rule that does not affect writes then gives it a new generation of each Work to report on.
   */
  async recheck() {
    const rechecks = ++this.#rechecks;
    await this.hub.deploy([configMap(this.ns, 'marker', { rechecks: `${rechecks}` })], { app: this.ns, to: 'all' });
    this.rules = { ...this.rules, healthyWhen: `${rechecks} > 0` };
    await this.deploy(...this.#objects);
  }

  /** Expects no write and no drift from the action, or from a recheck after it. */
  async expectQuiet(action?) {
    const objects = this.#objects;
    const before = objects.map((object) => this.writes(object).length);
    await action?.();
    await this.recheck();
    const since = objects.flatMap((object, index) => this.writes(object).slice(before[index]));
    expect(since.map(({ verb, body }) => `${verb} ${body}`)).toEqual([]);
    for (const object of objects) expect((await this.targetOf(object)).drift ?? []).toEqual([]);
  }
}
