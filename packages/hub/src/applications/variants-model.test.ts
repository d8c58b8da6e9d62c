import { Fault } from '@flotilla/core';
import { expect, test } from 'vitest';
import { resume } from '../operations/suspensions/resume.ts';
import { suspend } from '../operations/suspensions/suspend.ts';
import { forStories, namespace, rolling, settings, Shop, valueOf, web } from './shop.fixture.ts';

/** a and b never move, so that each application always has a cluster and a first stage. */
const start = { a: 'staging', b: 'prod', c: 'staging', d: 'prod' };
const bodies = [namespace, settings(), web()];

/** One random story of staging and prod, as two applications or as two targets of one. */
class Story {
  told = [];
  envs = { ...start };
  /** By environment: the objects that it was last given. */
  files = { staging: [namespace, settings('1'), web('1')], prod: [namespace, settings('1'), web('1')] };
  #commit = 0;

  constructor(pick) {
    this.pick = pick;
    this.isRendered = pick(true, false);
    this.shop = new Shop(start);
    for (const env of ['staging', 'prod']) this.send(env);
    const policies = this.isRendered
      ? [[rolling('one', ['shop'], ['a', 'c'], ['b'])]]
      : [
          [rolling('one', ['prod'], ['b'])],
          [rolling('one', ['prod'], ['b']), rolling('two', ['staging'], ['a'])],
          [rolling('one', ['staging', 'prod'], ['a'], ['b'])],
        ];
    this.policies = pick([], ...policies);
    if (this.policies.length > 0) this.shop.settle().apply(undefined, this.policies);
    this.shop.settle();
  }

  get applications() {
    return this.isRendered ? ['shop'] : ['staging', 'prod'];
  }

  renderFor(cluster) {
    const target = this.envs[cluster];
    return { target, clusters: [cluster], revision: `c${this.#commit}`, objects: this.files[target] };
  }

  send(env, down?) {
    if (!this.isRendered) return this.shop.apply(env, this.files[env], { to: `env=${env}`, prune: true });
    this.#commit++;
    const renders = Object.keys(start).flatMap((cluster) => (cluster === down ? [] : this.renderFor(cluster)));
    return this.shop.render(renders, {
      unrendered: down && [{ target: this.envs[down], clusters: [down], reason: 'it is down' }],
    });
  }

  edit(env, down) {
    const { pick } = this;
    this.files[env] = [namespace, ...pick([], [settings('1')], [settings('2')]), web(pick('1', '2', env, 'bad'))];
    this.send(env, down);
  }

  relabel(cluster) {
    this.shop.relabel(cluster, (this.envs[cluster] = this.envs[cluster] === 'prod' ? 'staging' : 'prod'));
    if (this.isRendered) this.shop.render([this.renderFor(cluster)], { catchesUp: true });
  }

  order(action) {
    try {
      for (const { metadata } of this.policies) this.shop.order(metadata.name, action);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
    }
  }

  step() {
    const { pick, shop } = this;
    const [env, cluster, app] = [pick('staging', 'prod'), pick('c', 'd'), pick(...this.applications)];
    const [name, act] = pick(
      [`edit ${env}`, () => this.edit(env)],
      [`edit ${env}`, () => this.edit(env)],
      [`edit ${env} while ${cluster} is down`, () => this.edit(env, cluster)],
      [`relabel ${cluster}`, () => this.relabel(cluster)],
      [`serve ${cluster}`, () => shop.serve(cluster)],
      ['serve a and b', () => shop.serve('a', 'b')],
      ['settle', () => shop.settle()],
      ['confirm', () => shop.confirm()],
      pick(['undo', () => this.order('undo')], ['resume the rollouts', () => this.order('resume')]),
      pick(
        [`suspend ${app}`, () => shop.write((transaction) => suspend(transaction, { app }))],
        ['resume', () => shop.write((transaction) => resume(transaction, { all: true, everything: true }))],
      ),
    );
    this.told.push(name);
    shop.changes.length = 0;
    act();
    this.check(name);
  }

  check(name) {
    const { shop } = this;
    const works = shop.changes.filter(({ table }) => table === 'works');
    // Every cluster is always to have these two.
    for (const body of [namespace, web()]) {
      const removed = works.filter(({ after }) => after?.tombstone && after.template === shop.work('a', body).template);
      expect(removed).toEqual([]);
    }
    expect([shop.given(web()).a, shop.given(web()).b]).not.toContain(undefined);
    expect([shop.given(web()).a === 'prod', shop.given(web()).b === 'staging']).toEqual([false, false]);
    if (name.startsWith('edit') && this.policies.length === 0 && !this.isRendered) {
      const other = name.includes('prod') ? 'a' : 'b';
      expect(
        works.filter(({ before, after }) => before?.cluster === other && before.manifestId !== after?.manifestId),
      ).toEqual([]);
    }
    for (const app of [undefined, ...this.applications]) shop.expectRightTotals(app);
  }

  /** Whatever happened, good content reaches every cluster, and nothing else stays behind. */
  endsWell() {
    const { shop } = this;
    this.told.push('mend everything');
    shop.write((transaction) => resume(transaction, { all: true, everything: true }));
    for (const env of ['staging', 'prod'])
      this.files[env] = [namespace, ...(env === 'prod' ? [settings('end')] : []), web(`end ${env}`)];
    for (const env of ['staging', 'prod']) this.send(env);
    for (let turn = 0; turn < 3; turn++) {
      shop.settle().confirm();
      this.order('resume');
    }
    for (const [cluster, env] of Object.entries(this.envs))
      expect(bodies.flatMap((body) => shop.settle().given(body)[cluster] ?? [])).toEqual(this.files[env].map(valueOf));
    expect(this.applications.map((app) => shop.ready(app))).toEqual(this.applications.map(() => 'Healthy'));
    expect(shop.state.all('deletions')).toEqual([]);
  }
}

test('through edits, relabels and rollouts, a copy changes variant in place and ends as its own', { timeout: 0 }, () =>
  forStories((pick) => new Story(pick)),
);
