import { describe, expect, test, vi } from 'vitest';
import { deployment, members, namespace, uniqueName, workloadsForFile } from './harness/index.ts';

const [member] = members;
const { [member.name]: kubelet } = await workloadsForFile([member]);

const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 200 });
const reaches = (object, status) => until(async () => expect((await member.get(object)).status).toMatchObject(status));
const podsIn = (ns) => member.list(`/api/v1/namespaces/${ns}/pods`);
const having = (condition) => ({ conditions: expect.arrayContaining([expect.objectContaining(condition)]) });
const newNamespace = async () => (await member.create(namespace(uniqueName()))).metadata.name;

describe.concurrent('under the real controllers, the simulated kubelet', () => {
  test.each(['Deployment', 'StatefulSet'])(
    'starts the pods of a %s once resumed, and they go with it',
    async (kind) => {
      const ns = await newNamespace();
      const web = { ...deployment(ns, 'web', { replicas: 2, image: 'bad:badge' }), kind };
      kubelet.pause(ns);
      await member.create(web);
      await reaches(web, { replicas: expect.toSatisfy((replicas) => replicas > 0) });
      // A pod that came later has been started, so the kubelet has seen these.
      await reaches(await member.create(deployment(await newNamespace(), 'later')), { readyReplicas: 1 });
      expect((await podsIn(ns))[0].status.phase).toBe('Pending');

      kubelet.resume(ns);
      await reaches(web, { availableReplicas: 2 });
      await member.delete(web);
      await until(async () => expect(await podsIn(ns)).toEqual([]));
    },
  );

  test.each([
    ['bad-2', { containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] }],
    ['missing', { containerStatuses: [{ state: { waiting: { reason: 'ImagePullBackOff' } } }] }],
    ['unschedulable', having({ type: 'PodScheduled', reason: 'Unschedulable' })],
    ['unready', { phase: 'Running', ...having({ type: 'Ready', status: 'False' }) }],
  ])('keeps a Deployment with the tag %s from progressing', async (tag, status) => {
    const ns = await newNamespace();
    const web = await member.create(deployment(ns, 'web', { image: `app:${tag}`, progressDeadlineSeconds: 1 }));
    await reaches(web, having({ reason: 'ProgressDeadlineExceeded' }));
    await until(async () => expect(await podsIn(ns)).toMatchObject([{ status }]));
  });

  test.each([
    ['v1', 'Never', 'Complete'],
    ['bad', 'Never', 'Failed'],
    ['bad', 'OnFailure', 'Failed'],
  ])('ends a Job with the tag %s and the restart policy %s as %s', async (tag, restartPolicy, type) => {
    const template = { spec: { restartPolicy, containers: [{ name: 'job', image: `app:${tag}` }] } };
    const metadata = { name: 'once', namespace: await newNamespace() };
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { backoffLimit: 0, template } };
    await reaches(await member.create(job), having({ type, status: 'True' }));
  });
});
