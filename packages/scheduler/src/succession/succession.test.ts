import { describe, expect, test } from 'vitest';
import { Prerequisites } from '../dispatch/prerequisites.ts';
import { divided } from '../failover/failover.fixture.ts';
import { Rolling, staging } from '../rollouts/rolling.fixture.ts';
import { deployment, key, on, placing, policy, template, World } from '../world.fixture.ts';
import { isInTheWay } from './conflicts.ts';

const service = (name, spec = {}) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, namespace: 'shop' },
  spec,
});
const web = (name, more = {}) => deployment({ name, ...more });
const statefulSet = (name) => ({ ...web(name), kind: 'StatefulSet' });
const quota = (name) => ({ ...template(name), kind: 'ResourceQuota' });
const resourceSelectors = [template(), web(''), service(''), statefulSet(''), quota('')].map(
  ({ apiVersion, kind }) => ({
    apiVersion,
    kind,
  }),
);
const placed = (placement) => placing(placement, { resourceSelectors });
const [healthy, starting, refused] = [{ health: 'Healthy' }, { health: 'Progressing' }, { refusal: 'It is invalid' }];

class Shop extends Rolling {
  static running(objects, clusters = ['a']) {
    return new Shop()
      .store(placed(on(...clusters)))
      .release(objects)
      .report('Healthy', ...clusters);
  }

  /** As `apply --prune` does, a second after whatever came before. */
  release(objects, application = 'shop') {
    this.now += 1000;
    for (const { key: stored, body } of this.draft.find('objects', 'application', application))
      if (!objects.some((object) => key(object) === stored)) this.remove(body, { by: 'prune' });
    for (const object of objects) this.store(object, { applications: [application] });
    this.schedule();
    return this;
  }
}

describe('a prune', () => {
  const [first, second] = [1, 2].map((n) => [template(`settings-${n}`), web(`web-${n}`)]);
  const both = ['ConfigMap/settings-1', 'ConfigMap/settings-2', 'Deployment/web-1', 'Deployment/web-2'];
  const renamed = ['ConfigMap/settings-2', 'Deployment/web-2'];

  test('takes what works only once all that replaces it works, on each cluster by itself', () => {
    const world = Shop.running(first, ['a', 'b']).release(second);
    world.reportOn('a', second[0], healthy).reportOn('a', second[1], refused).report('Healthy', 'b');
    expect(world.objectsOn('a')).toEqual(both);
    expect(world.objectsOn('b')).toEqual(renamed);
    expect(world.wait('a', first[0]).reason).toContain('Deployment/shop/web-2 is not applied');
    expect(world.reportOn('a', second[1], starting).restart().pass(3600).objectsOn('a')).toEqual(both);
    expect(world.wait('a', first[0]).reason).toContain('Deployment/shop/web-2 is not healthy');
    expect(world.reportOn('a', second[1], healthy).objectsOn('a')).toEqual(renamed);
  });

  test.each(['before', 'after'])('waits only for the apply if the old workload fails %s the release', (when) => {
    const world = Shop.running(first);
    if (when === 'before') world.reportOn('a', first[1], starting);
    world.release(second).reportOn('a', second[0], healthy);
    expect(world.objectsOn('a')).toEqual(both);
    world.reportOn('a', second[1], starting);
    if (when === 'after') world.reportOn('a', first[1], starting);
    expect(world.objectsOn('a')).toEqual(renamed);
  });

  test('still takes the old workload for working after a report that says nothing of its health', () => {
    const world = Shop.running([first[1]]).release([second[1]]).reportOn('a', first[1], refused);
    expect(world.reportOn('a', second[1], starting).objectsOn('a')).toContain('Deployment/web-1');
  });

  test('keeps what the old pods of an updated workload may read, through further bad releases', () => {
    const version = (n) => [template(`settings-${n}`), web('web', { image: `app:${n}` })];
    const world = Shop.running(version(1));
    for (const n of [2, 3])
      world.release(version(n)).reportOn('a', version(n)[0], healthy).reportOn('a', web('web'), starting);
    expect(world.objectsOn('a')).toContain('ConfigMap/settings-1');
    expect(world.reportOn('a', web('web'), healthy).objectsOn('a')).toEqual(['ConfigMap/settings-3', 'Deployment/web']);
  });

  test('goes on waiting when the next release renames the refused successor again', () => {
    const world = Shop.running([web('web-1')]).release([web('web-2')]);
    world
      .reportOn('a', web('web-2'), refused)
      .release([web('web-3')])
      .restart();
    expect(world.objectsOn('a')).toContain('Deployment/web-1');
    expect(world.report('Healthy', 'a').objectsOn('a')).toEqual(['Deployment/web-3']);
  });

  test('waits for a successor that came with an earlier apply, but not for what never worked beside the old object', () => {
    const world = Shop.running(first).release([...first, web('web-2')]);
    world.reportOn('a', web('web-2'), refused).release([first[0], web('web-2')]);
    expect(world.objectsOn('a')).toContain('Deployment/web-1');

    const other = new Shop().store(placed(on('a'))).release(first);
    other.reportOn('a', first[0], healthy).reportOn('a', first[1], refused);
    expect(other.release([first[1]]).objectsOn('a')).toEqual(['Deployment/web-1']);
  });

  test('waits for a successor of another kind, and not for a workload that replaces nothing', () => {
    const world = Shop.running([web('db')]).release([statefulSet('db')]);
    expect(world.reportOn('a', statefulSet('db'), starting).objectsOn('a')).toContain('Deployment/db');
    const other = Shop.running([template('unused')]).release([web('new')]);
    expect(other.reportOn('a', web('new'), starting).objectsOn('a')).toEqual(['Deployment/new']);
  });

  test('waits for a successor that a failed override keeps back', () => {
    const broken = {
      apiVersion: 'policy.karmada.io/v1alpha1',
      kind: 'OverridePolicy',
      metadata: { name: 'broken', namespace: 'shop' },
      spec: {
        resourceSelectors: [{ apiVersion: 'apps/v1', kind: 'Deployment', name: 'web-2' }],
        overrideRules: [{ overriders: { plaintext: [{ path: '/spec/no/such', operator: 'replace', value: 1 }] } }],
      },
    };
    const world = Shop.running(first).store(broken).release(second).report('Healthy', 'a');
    expect(world.wait('a', first[1]).reason).toContain('Deployment/shop/web-2 is held');
    expect(world.release([second[0]]).objectsOn('a')).toEqual(['ConfigMap/settings-2']);
  });

  test("waits for no other application's write, and a delete by name for none at all", () => {
    const world = Shop.running(first).release([web('other')], 'other');
    expect(world.release([first[1]]).objectsOn('a')).toEqual(['Deployment/other', 'Deployment/web-1']);
    world.release([first[1], web('web-2')]).remove(first[1]);
    expect(world.objectsOn('a')).toEqual(['Deployment/other', 'Deployment/web-2']);
  });

  test('is taken back, with no write, by applying the old files', () => {
    const world = Shop.running(first);
    const { id, generation } = world.work('a', first[1]);
    world.release(second).release(first);
    expect(world.work('a', first[1])).toMatchObject({ id, generation, removalOrder: undefined });
    expect(world.objectsOn('a')).toEqual(['ConfigMap/settings-1', 'Deployment/web-1']);
  });

  test('takes an object that is in the way as soon as the other writes are applied', () => {
    const [old, next] = ['old', 'new'].map((name) => service(name, { ports: [{ port: 80, nodePort: 30080 }] }));
    const world = Shop.running([old, web('web-1')]).release([next, web('web-2')]);
    world.reportOn('a', next, { refusal: 'nodePort: Invalid value: 30080: provided port is already allocated' });
    expect(world.work('a', next).report).toMatchObject({ state: 'Waiting', reason: 'PlaceTaken' });
    expect(world.reportOn('a', web('web-2'), refused).objectsOn('a')).toContain('Service/old');
    world.reportOn('a', web('web-2'), starting);
    expect(world.objectsOn('a')).toEqual(['Deployment/web-1', 'Deployment/web-2', 'Service/new']);
  });

  test.each([
    ['Helm', { byHelm: true }],
    ['kubectl', { by: 'prune' }],
  ])('by %s takes an object that is in the way of a write that was refused earlier', (_, order) => {
    const [old, next] = ['old', 'new'].map((name) => service(name, { ports: [{ port: 80, nodePort: 30080 }] }));
    const world = Shop.running([old]).release([old, next]);
    world.reportOn('a', next, { refusal: 'nodePort: Invalid value: 30080: provided port is already allocated' });
    expect(world.remove(old, order).objectsOn('a')).toEqual(['Service/new']);
    expect(world.work('a', next).blockedBy).toEqual([key(old)]);
  });

  test('of what a bad release brought does not wait for the workload that it may be breaking', () => {
    const good = [web('web')];
    const world = Shop.running(good).release([web('web', { image: 'app:2' }), template('poison')]);
    world.reportOn('a', template('poison'), healthy).reportOn('a', good[0], starting).release(good);
    expect(world.objectsOn('a')).toContain('ConfigMap/poison');
    expect(world.reportOn('a', good[0], starting).objectsOn('a')).toEqual(['Deployment/web']);
  });

  test('of a restriction waits for its own successor, and for no write that it may be refusing', () => {
    const world = Shop.running([quota('small'), web('web-1')]).release([quota('large'), web('web-2')]);
    expect(world.reportOn('a', web('web-2'), refused).objectsOn('a')).toContain('ResourceQuota/small');
    world.reportOn('a', quota('large'), healthy);
    expect(world.objectsOn('a')).toEqual(['Deployment/web-1', 'Deployment/web-2', 'ResourceQuota/large']);
  });

  test('waits for a successor that no policy places yet, or that goes to another cluster', () => {
    const named = (name, cluster) =>
      policy(name, { selector: { apiVersion: 'apps/v1', kind: 'Deployment', name }, clusterNames: [cluster] });
    const world = new Shop().store(policy('settings')).store(named('web-1', 'a')).release(first).report('Healthy', 'a');
    world.release([first[0], second[1]]);
    expect(world.wait('a', first[1])?.reason).toContain('Deployment/shop/web-2 is on no cluster');
    world.store(named('web-2', 'b')).reportOn('b', second[1], starting);
    expect(world.wait('a', first[1]).reason).toContain('Deployment/shop/web-2 on b is not healthy');
    expect(world.reportOn('b', second[1], healthy).objectsOn('a')).toEqual(['ConfigMap/settings-1']);
  });

  test('that waits is not carried out by an unjoin', () => {
    const world = Shop.running(first).release(second).reportOn('a', second[1], refused);
    world.draft.put('members', { ...world.draft.get('members', 'a'), leaving: 'orphan' });
    expect(world.work('a', first[1]).tombstone.keep).toContain('unjoined');
  });
});

describe('a mistyped label takes nothing off the cluster', () => {
  const version = (n) => [service('web'), template(`settings-${n}`), web(`web-${n}`)];
  const prod = () =>
    new Shop()
      .store(placed({ clusterAffinity: { labelSelector: { matchExpressions: [{ key: 'env', operator: 'Exists' }] } } }))
      .release(version(1))
      .well('a', 'b', 'c');
  const old = ['ConfigMap/settings-1', 'Deployment/web-1', 'Service/web'];
  const mistype = (world) => world.pass(1).join('a', { evn: 'prod' }).objectsOn('a');

  test('while a prune waits there', () => {
    const world = prod().release(version(2)).well('b', 'c').reportOn('a', web('web-2'), refused);
    expect(mistype(world)).toEqual(expect.arrayContaining(old));
    expect(world.join('a', { env: 'prod' }).well('a').objectsOn('a')).not.toContain('Deployment/web-1');
  });

  test.each(['awaits an approval', 'was rolled back'])('while a revision that renames its objects %s', (state) => {
    const world = prod().store(staging({ resourceSelectors, prod: { approval: 'Manual' } }));
    world.pass(0).release(version(2)).pass(60);
    if (state === 'was rolled back') world.reportOn('c', web('web-2'), refused);
    world.well('c').well('c');
    expect(world.rollout.history.at(-1).state).toBe(state === 'was rolled back' ? 'RolledBack' : 'Progressing');
    expect(mistype(world)).toEqual(old);
    expect(world.join('a', { env: 'prod' }).objectsOn('a')).toEqual(old);
    expect(world.draft.terms('works', 'heldUnder')).toEqual([]);

    mistype(world);
    for (const work of world.draft.find('works', 'cluster', 'a'))
      if (work.brake?.verdict === 'held') world.draft.put('works', { ...work, brake: { verdict: 'confirmed' } });
    if (state !== 'was rolled back') world.order('approve').well('b').well('b');
    expect(world.objectsOn('a')).toEqual([]);
  });
});

test("a webhook's rollback does not wait for the backend that was rolled back", () => {
  const hook = (timeoutSeconds) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'guard' },
    webhooks: [{ name: 'guard', timeoutSeconds, clientConfig: { service: { namespace: 'shop', name: 'guard' } } }],
  });
  const pods = { template: { metadata: { labels: { app: 'guard' } }, spec: {} } };
  const version = (n) => [
    hook(n),
    service('guard', { selector: { app: 'guard' } }),
    { ...web(`web-${n}`), spec: pods },
  ];
  const everything = [...resourceSelectors, { apiVersion: hook(1).apiVersion, kind: hook(1).kind }];
  const world = new Shop().store(policy('all', { clusterWide: true }, { resourceSelectors: everything }));
  world.release(version(1)).well('a', 'b', 'c').store(staging()).pass(0).release(version(2)).pass(60);
  world.reportOn('c', web('web-2'), refused).well('c');
  expect(world.rollout.history.at(-1).state).toBe('RolledBack');
  expect(world.work('c', hook(1)).generation).toBe(3);
  expect(new Prerequisites(world.draft).blocking(world.work('c', hook(1)))).toBeUndefined();
});

describe('a move', () => {
  const app = [template('settings'), web('web')];

  test('leaves everything on the old cluster until the workload is healthy on the new one', () => {
    const world = Shop.running(app)
      .pass(1)
      .store(placed(on('b')));
    world.reportOn('b', app[0], healthy).reportOn('b', app[1], starting).restart();
    expect(world.objectsOn('a')).toEqual(['ConfigMap/settings', 'Deployment/web']);
    expect(world.wait('a', app[1]).reason).toContain('b, which is to take over');
    expect(world.reportOn('b', app[1], healthy).objectsOn('a')).toEqual([]);
  });

  test('of a workload that does not work waits only for the apply', () => {
    const world = Shop.running([app[1]])
      .reportOn('a', app[1], starting)
      .store(placed(on('b')));
    expect(world.reportOn('b', app[1], refused).clusters()).toEqual(['a', 'b']);
    expect(world.reportOn('b', app[1], starting).clusters()).toEqual(['b']);
  });

  test('in two steps keeps the last copy that works, and a broken third cluster holds up no other', () => {
    const world = Shop.running([app[1]])
      .pass(1)
      .store(placed(on('a', 'b')));
    expect(
      world
        .reportOn('b', app[1], refused)
        .store(placed(on('b')))
        .clusters(),
    ).toEqual(['a', 'b']);
    const other = Shop.running([app[1]], ['a', 'c'])
      .pass(1)
      .store(placed(on('a', 'b', 'c')));
    expect(
      other
        .reportOn('b', app[1], refused)
        .store(placed(on('b', 'c')))
        .clusters(),
    ).toEqual(['b', 'c']);
  });

  test('that renames the workload on the way waits for the new name', () => {
    const world = Shop.running(app)
      .store(placed(on('b')))
      .release([app[0], web('web-2')]);
    world.reportOn('b', app[0], healthy).reportOn('b', web('web-2'), starting);
    expect(world.objectsOn('a')).toEqual(['ConfigMap/settings', 'Deployment/web']);
    expect(world.reportOn('b', web('web-2'), healthy).objectsOn('a')).toEqual([]);
  });

  test('of replicas adds them first, and a scale-down waits for nothing', () => {
    const six = web('web', { replicas: 6 });
    const world = new World().store(six).store(placing({ ...on('a', 'b'), ...divided }));
    world.report('Healthy', 'a', 'b').store(placing(divided));
    expect(world.reportOn('c', six, starting).replicas()).toEqual({ a: 3, b: 3, c: 2 });
    expect(world.reportOn('c', six, healthy).replicas()).toEqual({ a: 2, b: 2, c: 2 });
    world.report('Healthy', 'a', 'b').reportOn('c', six, starting);
    expect(world.store(web('web', { replicas: 3 })).replicas()).toEqual({ a: 1, b: 1, c: 1 });
  });
});

test('an old object is in the way only if the message points at it', () => {
  const pinned = (name, nodePort) => service(name, { ports: [{ nodePort }] });
  const ingress = (name) => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'Ingress',
    metadata: { name, namespace: 'shop' },
  });
  const onHost = (name, hostPort) => web(name, { containers: [{ name: 'app', ports: [{ hostPort }] }] });
  const unaddressed = 'The load balancer has no address yet';
  const taken = 'Invalid value: 30080: provided port is already allocated';
  const full = (resource, used) =>
    `exceeded quota: q, requested: ${resource}=1, used: ${resource}=${used}, limited: ${resource}=2`;
  const cases = [
    [true, pinned('old', 30080), pinned('new', 30080), taken],
    [false, pinned('old', 30081), pinned('new', 30080), taken],
    [
      true,
      ...['old', 'new'].map((name) => service(name, { clusterIP: '10.0.0.9' })),
      'failed to allocate IP 10.0.0.9: provided IP is already allocated',
    ],
    [true, ingress('web'), ingress('www'), 'host "a" and path "/" is already defined in ingress shop/web'],
    [false, ingress('web'), ingress('www'), 'host "a" and path "/" is already defined in ingress shop/web-admin'],
    [false, web('web'), web('www'), 'containers[1].name: "web" is already used'],
    [true, web('web'), web('www'), full('count/deployments.apps', 2)],
    [false, web('web'), web('www'), full('count/deployments.apps', 3)],
    [false, template('web'), web('www'), full('count/deployments.apps', 2)],
    [false, service('old'), service('new'), full('services.loadbalancers', 2)],
    [true, ...['old', 'new'].map((name) => service(name, { loadBalancerIP: '192.0.2.1' })), unaddressed],
    [false, service('old'), service('new'), unaddressed],
    [true, quota('q'), web('www'), full('services.loadbalancers', 2)],
    [false, quota('other'), web('www'), full('services.loadbalancers', 2)],
    [true, onHost('old', 80), onHost('new', 80), "1 node(s) didn't have free ports for the requested pod ports"],
    [false, onHost('old', 81), onHost('new', 80), "1 node(s) didn't have free ports for the requested pod ports"],
  ];
  expect(cases.map(([, old, next, message]) => isInTheWay(old, next, message))).toEqual(cases.map(([is]) => is));
});
