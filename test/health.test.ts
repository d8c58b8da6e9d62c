import { describe, expect, onTestFinished, test } from 'vitest';
import {
  byWeights,
  configMap,
  deployment,
  hubForFile,
  members,
  pathTo,
  policy,
  proxyForFile,
  uniqueName,
  widget,
  widgetDefinition,
} from './harness/index.ts';
import { errorOf, kubectl, outputOf } from './harness/programs.ts';

// No controller or kubelet runs on these clusters: every status is simulated, by writing it.

const [first, second] = members;
const both = [first, second];
const proxy = await proxyForFile(second);
const hub = await hubForFile({ members: [first, proxy] });

const soon = { timeout: 10_000 };
const condition = (type, status, reason = 'Simulated') => ({ type, status, reason });

async function report(cluster, object, status) {
  const { generation } = (await cluster.get(object)).metadata;
  await cluster.patch(`${pathTo(object)}/status`, { status: { observedGeneration: generation, ...status } });
}

function counts(replicas, ready = replicas) {
  const conditions = [condition('Available', ready === replicas ? 'True' : 'False')];
  return { replicas, updatedReplicas: replicas, readyReplicas: ready, availableReplicas: ready, conditions };
}

const healthOf = async (object) => (await hub.statusOf(object)).targets.map(({ health }) => health);
const becomes = (object, ...statuses) =>
  expect.poll(async () => (await healthOf(object)).map(({ status }) => status), soon).toEqual(statuses);

async function deployed(make, ...others) {
  const ns = uniqueName();
  const object = make(ns);
  await hub.deploy([object, ...others.map((other) => other(ns))], { app: ns, to: 'all' });
  return object;
}

const web = (ns) => deployment(ns, 'web', { replicas: 3 });
const named = (apiVersion, kind, spec) => (ns) => ({
  apiVersion,
  kind,
  metadata: { name: 'web', namespace: ns },
  spec,
});
const { selector, template } = web('').spec;
const claim = named('v1', 'PersistentVolumeClaim', {
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage: '1Gi' } },
});

/** What the real kubectl makes of a template, by `rollout status` and by `wait`. */
async function readyByKubectl({ kind, metadata: { namespace, name } }) {
  const target = [`${kind.toLowerCase()}/${name}`, '-n', namespace];
  const [rollout, wait] = await Promise.all([
    kubectl(hub, ['rollout', 'status', ...target, '--watch=false']),
    kubectl(hub, ['wait', ...target, '--for=condition=Available', '--timeout=0']),
  ]);
  expect(rollout.code, rollout.stderr).toBe(0);
  return [/successfully rolled out|complete/.test(rollout.stdout), wait.code === 0];
}

describe('the health of a target', () => {
  const now = '2025-01-01T00:00:00Z';
  const done = ['SuccessCriteriaMet', 'Complete'].map((type) => condition(type, 'True'));
  const daemons = { desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 2, numberReady: 2 };
  const job = named('batch/v1', 'Job', { template: { spec: { ...template.spec, restartPolicy: 'Never' } } });

  test.each([
    ['StatefulSet', named('apps/v1', 'StatefulSet', { selector, template }), counts(1)],
    ['DaemonSet', named('apps/v1', 'DaemonSet', { selector, template }), daemons],
    ['Job', job, { startTime: now, completionTime: now, succeeded: 1, conditions: done }],
    ['claim', claim, { phase: 'Bound' }],
    [
      'load balancer',
      named('v1', 'Service', { type: 'LoadBalancer', ports: [{ port: 80 }] }),
      { loadBalancer: { ingress: [{ ip: '127.0.0.9' }] } },
    ],
  ])('a %s is Progressing until its controller reports', async (_, make, status) => {
    const object = await deployed(make);
    await becomes(object, 'Progressing', 'Progressing');
    await report(first, object, status);
    await becomes(object, 'Healthy', 'Progressing');
  });

  test('a CRD is Healthy once established, and its objects go by their conditions', async () => {
    const ns = uniqueName();
    const definition = widgetDefinition(`${ns}.example.com`);
    const conditions = { type: 'array', items: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const [version] = definition.spec.versions;
    version.subresources = { status: {} };
    version.schema.openAPIV3Schema.properties = {
      status: { type: 'object', properties: { conditions, observedGeneration: { type: 'integer' } } },
    };
    const object = widget(definition.spec.group, ns, 'w');
    await hub.deploy([definition, object], { app: ns, to: 'all' });
    await becomes(definition, 'Healthy', 'Healthy');
    await becomes(object, 'Progressing', 'Progressing');

    await report(first, object, { conditions: [condition('Ready', 'True')] });
    await report(second, object, { conditions: [condition('Ready', 'False', 'NoQuota')] });
    await becomes(object, 'Healthy', 'Degraded');
    expect((await healthOf(object))[1].reason).toContain('NoQuota');

    const waiting = kubectl(hub, ['wait', '-n', ns, `widgets.${ns}.example.com/w`, '--for=condition=Ready']);
    await report(second, object, { conditions: [condition('Ready', 'True')] });
    expect(await outputOf(waiting)).toContain('condition met');
  });

  test('healthyWhen decides in place of the usual rule', async () => {
    const healthyWhen = 'status.readyReplicas >= 1';
    const resourceSelectors = [{ apiVersion: 'apps/v1', kind: 'Deployment' }];
    const object = await deployed(
      web,
      named('flotilla.dev/v1alpha1', 'ApplyPolicy', { resourceSelectors, healthyWhen }),
    );
    await report(first, object, counts(3, 1));
    await report(second, object, counts(3, 0));
    await expect
      .poll(() => healthOf(object), soon)
      .toEqual([
        { status: 'Healthy', reason: `${healthyWhen} holds` },
        { status: 'Progressing', reason: expect.stringContaining(`${healthyWhen} does not hold`) },
      ]);
  });
});

describe("a template's status", () => {
  test("shows the worst cluster's counts; the Works show their own, and the binding the totals", async () => {
    const object = await deployed(web);
    await report(first, object, counts(3));
    await report(second, object, counts(3, 1));
    await expect.poll(async () => (await hub.api.get(object)).status, soon).toMatchObject({ readyReplicas: 1 });
    await becomes(object, 'Healthy', 'Progressing');
    expect(await readyByKubectl(object)).toEqual([false, false]);
    expect((await hub.workOf(object, 'member2')).status).toMatchObject({
      health: 'Progressing',
      healthReason: '1 of 3 replicas are available',
      manifestStatuses: [{ status: { readyReplicas: 1 } }],
    });
    const [binding] = await hub.api.list(
      `/apis/work.karmada.io/v1alpha2/namespaces/${object.metadata.namespace}/resourcebindings`,
    );
    expect(binding.status).toMatchObject({
      health: 'Progressing',
      totals: { clusters: 2, applied: 2, healthy: 1, replicas: 6, readyReplicas: 4 },
    });

    const rollout = kubectl(hub, ['rollout', 'status', 'deployment/web', '-n', object.metadata.namespace]);
    await report(second, object, counts(3));
    expect(await outputOf(rollout)).toContain('successfully rolled out');
    expect(await readyByKubectl(object)).toEqual([true, true]);
    expect((await hub.api.get(object)).status).toMatchObject({ ...counts(3), observedGeneration: 1 });
  });

  test('is not ready from the moment of an update until every cluster has reported on it', async () => {
    const object = await deployed(web);
    for (const cluster of both) await report(cluster, object, counts(3));
    await becomes(object, 'Healthy', 'Healthy');

    const { metadata, status } = await hub.api.patch(object, { spec: { minReadySeconds: 1 } });
    expect(status?.observedGeneration ?? 0).toBeLessThan(metadata.generation);
    await hub.settled([object]);
    await becomes(object, 'Progressing', 'Progressing');
    await report(first, object, counts(3));
    await becomes(object, 'Healthy', 'Progressing');
    expect(await readyByKubectl(object)).toEqual([false, false]);
    await report(second, object, counts(3));
    await becomes(object, 'Healthy', 'Healthy');
    expect(await readyByKubectl(object)).toEqual([true, true]);
  });

  test.each([1, 8])('is ready exactly when a cluster that is autoscaled to %i is', async (replicas) => {
    const object = await deployed(web);
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const autoscaler = named('autoscaling/v2', 'HorizontalPodAutoscaler', { scaleTargetRef, maxReplicas: 9 });
    await second.create(autoscaler(object.metadata.namespace));
    await second.patch(object, { spec: { replicas } });
    await report(first, object, counts(3));
    await report(second, object, counts(replicas, replicas - 1));
    await expect.poll(async () => (await healthOf(object))[1].reason, soon).toContain(`of ${replicas}`);
    expect(await readyByKubectl(object)).toEqual([false, false]);

    await report(second, object, counts(replicas));
    await becomes(object, 'Healthy', 'Healthy');
    expect(await readyByKubectl(object)).toEqual([true, true]);
    expect((await hub.api.get(object)).status).toMatchObject(counts(3));
  });

  test('kubectl can follow the rollout of a StatefulSet and a DaemonSet that name no update strategy', async () => {
    const set = await deployed(named('apps/v1', 'StatefulSet', { selector, template }));
    const daemons = await deployed(named('apps/v1', 'DaemonSet', { selector, template }));
    const daemonCounts = { desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1, numberReady: 1 };
    for (const [object, status] of [
      [set, counts(1)],
      [daemons, daemonCounts],
    ]) {
      for (const [cluster, states, isReady] of [
        [first, ['Healthy', 'Progressing'], false],
        [second, ['Healthy', 'Healthy'], true],
      ]) {
        await report(cluster, object, status);
        await becomes(object, ...states);
        expect((await readyByKubectl(object))[0]).toBe(isReady);
      }
    }
  });

  test('is not ready while a cluster cannot be reached (simulated), however it stood before', async () => {
    const [object, volume] = [await deployed(web), claim(uniqueName())];
    for (const cluster of both) await report(cluster, object, counts(3));
    await hub.deploy([volume], { app: volume.metadata.namespace, to: 'name=member2' });
    await report(second, volume, { phase: 'Bound' });
    await becomes(object, 'Healthy', 'Healthy');

    const mend = proxy.intercept('GET', '/readyz', ({ drop }) => drop());
    onTestFinished(mend);
    await becomes(object, 'Healthy', 'Unknown');
    expect(await readyByKubectl(object)).toEqual([false, false]);
    const { status } = await hub.api.get(volume);
    expect(status).toMatchObject({ conditions: [{ type: 'Reconciling', status: 'True', reason: 'Unknown' }] });
    expect(status.phase).toBeUndefined();

    mend();
    await becomes(object, 'Healthy', 'Healthy');
  });
});

describe('a divided workload', () => {
  const replicaScheduling = byWeights(both, [1, 2]);

  async function divided(make) {
    const object = make(uniqueName());
    await hub.deploy([object, policy(object.metadata.namespace, 'p', [object], { placement: { replicaScheduling } })]);
    return object;
  }

  const statusOf = async (object) => (await hub.api.get(object)).status;
  const bindingOf = ({ metadata }) =>
    hub.api.get(`/apis/work.karmada.io/v1alpha2/namespaces/${metadata.namespace}/resourcebindings/web-deployment`);

  test('is ready when each cluster is at its share; a dead one reads Unknown and leaves the totals (K 2989)', async () => {
    const object = await divided(web);
    expect(await bindingOf(object)).toMatchObject({
      spec: {
        replicas: 3,
        clusters: [
          { name: 'member1', replicas: 1 },
          { name: 'member2', replicas: 2 },
        ],
        placement: { replicaScheduling },
      },
      status: { conditions: [{ type: 'Scheduled', status: 'True', reason: 'Success' }, { type: 'FullyApplied' }] },
    });

    await Promise.all([report(first, object, counts(1)), report(second, object, counts(2, 1))]);
    await expect.poll(() => statusOf(object)).toMatchObject({ replicas: 3, readyReplicas: 2 });
    expect(await readyByKubectl(object)).toEqual([false, false]);
    await report(second, object, counts(2));
    await becomes(object, 'Healthy', 'Healthy');
    expect(await readyByKubectl(object)).toEqual([true, true]);

    // Simulated: the proxy drops the probes.
    const mend = proxy.intercept('GET', '/readyz', ({ drop }) => drop());
    const diedAt = Date.now();
    onTestFinished(mend);
    await becomes(object, 'Healthy', 'Unknown');
    expect(await statusOf(object)).toMatchObject({ replicas: 1, readyReplicas: 1 });
    const { totals, aggregatedStatus } = (await bindingOf(object)).status;
    expect(totals).toMatchObject({ healthy: 1, readyReplicas: 1 });
    expect(aggregatedStatus[1].health).toBe('Unknown');
    expect(Math.abs(Date.parse(aggregatedStatus[1].lastSeenTime) - diedAt)).toBeLessThan(10_000);

    mend();
    await expect.poll(() => statusOf(object)).toMatchObject({ readyReplicas: 3 });
  });

  test('that is a Job is complete for kubectl wait when every part is', async () => {
    const pod = { spec: { ...template.spec, restartPolicy: 'Never' } };
    const job = await divided(named('batch/v1', 'Job', { parallelism: 3, completions: 6, template: pod }));
    const now = '2025-01-01T00:00:00Z';
    const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => condition(type, 'True'));
    const wait = ['wait', 'job/web', '-n', job.metadata.namespace, '--for=condition=Complete', '--timeout=0'];
    const isCompleteAfter = async (cluster, succeeded, total) => {
      await report(cluster, job, { succeeded, conditions, startTime: now, completionTime: now });
      await expect.poll(() => statusOf(job)).toMatchObject({ succeeded: total });
      return (await kubectl(hub, wait)).code === 0;
    };
    expect(await isCompleteAfter(first, 2, 2)).toBe(false);
    expect(await isCompleteAfter(second, 4, 6)).toBe(true);
  });
});

describe('apply --wait=healthy', () => {
  const waitFor = (object, ...flags) =>
    hub.runApply([object], '--app', object.metadata.namespace, '--wait=healthy', ...flags);

  test('times out naming the cluster and the reason, and succeeds once all are healthy', async () => {
    const object = await deployed(web);
    await report(first, object, counts(3));
    await report(second, object, counts(3, 2));
    const error = await errorOf(waitFor(object, '--timeout', '1s'));
    expect(error).toMatch(/Timed out[^]*web on member2: Progressing: 2 of 3 replicas are available/);
    expect(error).not.toContain('member1');

    const waiting = waitFor(object);
    await report(second, object, counts(3));
    expect(await outputOf(waiting)).toContain('2 copies healthy on 2 clusters');
  });

  test('fails without waiting when a controller has given up', async () => {
    const object = await deployed(web);
    const conditions = [condition('Progressing', 'False', 'ProgressDeadlineExceeded')];
    await report(second, object, { ...counts(3, 0), conditions });
    expect(await errorOf(waitFor(object))).toMatch(/failed here[^]*on member2: Degraded: .*ProgressDeadlineExceeded/);
    expect((await hub.api.get(object)).status.conditions).toContainEqual(
      expect.objectContaining({ type: 'Stalled', status: 'True', message: expect.stringContaining('member2') }),
    );
  });
});

test('retry tries a failed Work again now, and leaves the others alone', async () => {
  const ns = uniqueName();
  const object = configMap(ns, 'settings');
  const mend = proxy.intercept('PATCH', pathTo(object), ({ refuse }) => refuse(403, 'denied (simulated)'));
  await hub.client.apply([object], { app: ns, to: 'all' });
  await expect.poll(() => hub.statesOf(object), soon).toEqual({ member1: 'Applied', member2: 'Failed' });
  expect((await healthOf(object))[1]).toMatchObject({ status: 'Degraded', reason: expect.stringContaining('denied') });

  mend();
  expect(await outputOf(hub.run(['retry', '--app', ns]))).toBe(
    `ConfigMap/${ns}/settings on member2\nQueued 1 Work again\n`,
  );
  await hub.settled([object], 3000);
});
