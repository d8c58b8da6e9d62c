import { refOf } from '@flotilla/core';
import { expect, onTestFinished, test } from 'vitest';
import { deployment, edited, hubForFile, members, pathTo, proxyForFile, uniqueName } from './harness/index.ts';
import { errorOf, outputOf } from './harness/programs.ts';
import { workloadsForFile } from './harness/workloads.ts';

// The workload controllers are real. The kubelet is simulated, and goes by each image's tag.

const [member] = members;
await workloadsForFile([member], { also: ['disruption', 'horizontalpodautoscaling', 'cronjob', 'resourcequota'] });
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });

const appOf = ({ metadata }) => metadata.namespace;
const deploy = (object, ...others) => hub.deploy([object, ...others], { app: appOf(object), to: 'all' });
const applyAndWait = (object) => hub.runApply([object], '--app', appOf(object), '--to', 'all', '--wait=healthy');
const healthOf = async (object) => (await hub.statusOf(object)).targets[0].health;
const becomes = (object, health) => expect.poll(() => healthOf(object)).toMatchObject(health);
const says = (object, pattern) => becomes(object, { reason: expect.stringMatching(pattern) });
const podsPath = (object) => `/api/v1/namespaces/${appOf(object)}/pods`;

const web = (image, spec = {}) => deployment(uniqueName(), 'web', { image, ...spec });
const withImage = (object, image) => edited(object, ({ spec }) => (spec.template.spec.containers[0].image = image));
const statefulSet = (image, spec = {}) => ({ ...web(image, spec), kind: 'StatefulSet' });

function job(image, restartPolicy, spec = {}) {
  const template = { spec: { restartPolicy, containers: [{ name: 'app', image }] } };
  return { ...web(image), apiVersion: 'batch/v1', kind: 'Job', spec: { template, backoffLimit: 0, ...spec } };
}

test.each([
  ['bad', /container app is in CrashLoopBackOff: exit code 1/],
  ['missing', /container app cannot pull app:missing .*ImagePullBackOff/],
  ['unschedulable', /it cannot be scheduled: Unschedulable: .*Insufficient cpu/],
  ['unready', /it runs, but is not ready/],
])('a Deployment whose new pod is %s names the pod and why', async (tag, why) => {
  const good = web('app:1');
  await deploy(good);
  await becomes(good, { status: 'Healthy' });
  await deploy(withImage(good, `app:${tag}`));
  await says(good, why);
  const pod = (await member.list(podsPath(good))).find(({ spec }) => spec.containers[0].image === `app:${tag}`);
  expect((await healthOf(good)).reason).toContain(`; pod ${pod.metadata.name}: `);
});

/** Gives a function that tells how many watches on the pods of the object's namespace are open. */
function countPodWatches(object) {
  let watches = 0;
  onTestFinished(
    proxy.intercept('GET', new RegExp(`${podsPath(object)}\\?watch`), async ({ forward }) => {
      watches++;
      await forward().finally(() => watches--);
    }),
  );
  return () => watches;
}

test('pods are no longer watched once a workload that is not healthy is deleted', async () => {
  const bad = web('app:bad');
  const watches = countPodWatches(bad);
  await deploy(bad);
  await expect.poll(watches).toBe(1);
  await hub.client.delete({ objects: [refOf(bad)] });
  await expect.poll(watches).toBe(0);
});

test('the reason follows a change of the pod alone, and pods are watched only until it is healthy', async () => {
  const set = statefulSet('app:bad');
  const watches = countPodWatches(set);
  await deploy(set);
  await says(set, /pod web-0: container app is in CrashLoopBackOff/);
  expect(watches()).toBe(1);

  const path = `${podsPath(set)}/web-0/status`;
  const [container] = (await member.get(path)).status.containerStatuses;
  const waiting = { reason: 'CreateContainerConfigError', message: 'secret "db" not found' };
  await member.patch(path, { status: { containerStatuses: [{ ...container, state: { waiting } }] } });
  await says(set, /pod web-0: container app cannot start: CreateContainerConfigError: secret "db" not found/);

  await member.patch(path, { status: { conditions: [{ type: 'Ready', status: 'True' }] } });
  await becomes(set, { status: 'Healthy' });
  await expect.poll(watches).toBe(0);
});

test.each([
  ['Never', /Failed is True: BackoffLimitExceeded.*; pod web-\w+: container app ended with exit code 1/],
  ['OnFailure', /Failed is True: BackoffLimitExceeded/],
])('a Job with the restart policy %s that fails ends the wait with its cause', async (restartPolicy, why) => {
  expect(await errorOf(applyAndWait(job('app:bad', restartPolicy)))).toMatch(why);
});

test('a missed deadline names the pod, and is not held against the good image when that is applied again', async () => {
  const good = web('app:1', { progressDeadlineSeconds: 5 });
  await deploy(good);
  await becomes(good, { status: 'Healthy' });
  expect(await errorOf(applyAndWait(withImage(good, 'app:bad')))).toMatch(
    /ProgressDeadlineExceeded.*; pod web-.*CrashLoopBackOff/,
  );
  expect(await outputOf(applyAndWait(good))).toContain('healthy');
});

test('the condition that the controller carries into the next generation is not final until its deadline', async () => {
  const bad = web('app:bad', { progressDeadlineSeconds: 1 });
  await deploy(bad);
  await becomes(bad, { final: true });
  await deploy(edited(bad, ({ spec }) => (spec.progressDeadlineSeconds = 600)));
  await says(bad, /no verdict on the latest change yet; pod web-/);
  const { status } = await member.get(bad);
  expect(status).toMatchObject({ observedGeneration: 2 });
  expect(status.conditions.map(({ reason }) => reason)).toContain('ProgressDeadlineExceeded');
  expect((await healthOf(bad)).final).toBeUndefined();
});

test('without the right to list pods (simulated), a verdict only lacks the pod', async () => {
  const bad = web('app:bad', { progressDeadlineSeconds: 1 });
  const refusal = 'pods is forbidden: User "flotilla" cannot list resource "pods"';
  onTestFinished(proxy.intercept('GET', podsPath(bad), ({ refuse }) => refuse(403, refusal)));
  await deploy(bad);
  await becomes(bad, { final: true, reason: expect.stringMatching(/has timed out progressing\.$/) });
  expect(await hub.statesOf(bad)).toEqual({ member1: 'Applied' });
});

test.each([
  ['a paused Deployment', web, { paused: true }, 'The Deployment is paused, with 0 of 1'],
  ['a StatefulSet that updates on delete', statefulSet, { updateStrategy: { type: 'OnDelete' } }, 'OnDelete'],
  ['a partitioned StatefulSet', statefulSet, { updateStrategy: { rollingUpdate: { partition: 1 } } }, 'partition 1'],
])('%s rests, and says that it runs only old pods', async (_, make, spec, why) => {
  const good = make('app:1');
  await deploy(good);
  await becomes(good, { status: 'Healthy' });
  await deploy(edited(withImage(good, 'app:bad'), (next) => Object.assign(next.spec, spec)));
  await becomes(good, { status: 'Healthy', resting: true, oldPodsOnly: true, reason: expect.stringContaining(why) });
});

test('a suspended Job rests', async () => {
  const suspended = job('app:1', 'Never', { suspend: true });
  await deploy(suspended);
  expect(await healthOf(suspended)).toEqual({ status: 'Healthy', resting: true, reason: 'The Job is suspended' });
});

test('a Job that the member has suspended, as a queue does (simulated), has yet to run', async () => {
  const queued = job('app:unschedulable', 'Never');
  await deploy(queued);
  await member.patch(pathTo(queued), { spec: { suspend: true } });
  await says(queued, /is suspended/);
  expect(await healthOf(queued)).toEqual({ status: 'Progressing', reason: expect.stringContaining('does not ask') });
});

test('what goes with a workload holds up no wait, when it is new or when it changes', async () => {
  const workload = web('app:1');
  const [app, { selector }] = [appOf(workload), workload.spec];
  const make = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: 'web', namespace: app }, spec });
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
  const jobTemplate = { spec: job('app:1', 'Never').spec };

  for (const n of [1, 2]) {
    const [port, ports] = [{ number: 80 + n }, [{ port: 80 + n }]];
    const objects = [
      workload,
      make('autoscaling/v2', 'HorizontalPodAutoscaler', { scaleTargetRef, maxReplicas: n }),
      make('policy/v1', 'PodDisruptionBudget', { selector, minAvailable: n }),
      make('v1', 'Service', { selector: selector.matchLabels, ports }),
      make('v1', 'ResourceQuota', { hard: { secrets: `${n}` } }),
      make('networking.k8s.io/v1', 'Ingress', { defaultBackend: { service: { name: 'web', port } } }),
      make('networking.k8s.io/v1', 'NetworkPolicy', { podSelector: selector, ingress: [{ ports }] }),
      make('batch/v1', 'CronJob', { schedule: `0 0 ${n} 6 *`, jobTemplate }),
    ];
    await outputOf(hub.runApply(objects, '--app', app, '--to', 'all', '--wait=healthy', '--timeout=20s'));
    for (const object of objects) expect(await healthOf(object)).toMatchObject({ status: 'Healthy' });
  }
});

function claimOf(namespace, volumeBindingMode) {
  const name = uniqueName();
  const spec = { storageClassName: name, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const storageClass = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name } };
  return {
    claim: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, namespace }, spec },
    storageClass: { ...storageClass, provisioner: 'example.com/none', volumeBindingMode },
  };
}

test('a claim rests only while it waits for its first consumer', async () => {
  const namespace = uniqueName();
  const [late, prompt] = ['WaitForFirstConsumer', 'Immediate'].map((mode) => claimOf(namespace, mode));
  await deploy(late.claim, prompt.claim, prompt.storageClass);
  expect((await healthOf(late.claim)).status).toBe('Progressing');

  await member.create(late.storageClass);
  await becomes(late.claim, { status: 'Healthy', resting: true, reason: expect.stringContaining('first consumer') });
  expect(await healthOf(prompt.claim)).toEqual({ status: 'Progressing', reason: 'The claim is Pending' });

  // Simulated: the scheduler has chosen a node for a pod that mounts it.
  await member.patch(pathTo(late.claim), { metadata: { annotations: { 'volume.kubernetes.io/selected-node': 'a' } } });
  await becomes(late.claim, { status: 'Progressing' });
});

test("without the right to read its class, a claim goes by the volume controller's Event (both simulated)", async () => {
  const { claim } = claimOf(uniqueName(), 'WaitForFirstConsumer');
  const refusal = 'storageclasses is forbidden: User "flotilla" cannot get resource "storageclasses"';
  onTestFinished(proxy.intercept('GET', '/storageclasses/', ({ refuse }) => refuse(403, refusal)));
  await deploy(claim);
  expect((await healthOf(claim)).status).toBe('Progressing');

  const { name, namespace, uid } = (await member.get(claim)).metadata;
  const event = { apiVersion: 'v1', kind: 'Event', metadata: { name, namespace }, reason: 'WaitForFirstConsumer' };
  const involvedObject = { kind: claim.kind, name, namespace, uid };
  await member.must('POST', `/api/v1/namespaces/${namespace}/events`, { ...event, involvedObject });
  await becomes(claim, { status: 'Healthy', resting: true });
});
