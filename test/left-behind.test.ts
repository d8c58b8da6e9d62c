import { expect, test } from 'vitest';
import { configMap, hubForFile, members, namespace, uniqueName, withMetadata } from './harness/index.ts';
import { workloadsForTest } from './harness/index.ts';
import { kubectl, outputOf } from './harness/programs.ts';

const [first, second] = members;
const hub = await hubForFile({ members: [first, second] });

/** Istio and OpenShift are simulated, by writing what their controllers do. */
async function furnish(ns) {
  await first.create(configMap(ns, 'istio-ca-root-cert', { 'root-cert.pem': 'root' }));
  await first.create(configMap(ns, 'openshift-service-ca.crt', { 'service-ca.crt': 'root' }));
  const builder = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'builder', namespace: ns } };
  await first.must('POST', `/api/v1/namespaces/${ns}/serviceaccounts?fieldManager=openshift-controller-manager`, {
    ...builder,
    imagePullSecrets: [{ name: 'builder-dockercfg-x7k2p' }],
  });
}

test('import leaves out what a controller keeps writing', async () => {
  const ns = uniqueName();
  await first.create(namespace(ns));
  await furnish(ns);
  const annotations = { 'service.beta.openshift.io/inject-cabundle': 'true' };
  const trust = withMetadata(configMap(ns, 'trust', { 'service-ca.crt': 'root' }), { annotations });
  await first.create(trust);

  const { objects } = await hub.client.import(first.name, { namespace: ns });
  expect(objects.map(({ name }) => name)).toEqual(['trust']);
  expect((await hub.api.get(trust)).data).toBeUndefined();
  await hub.settled([trust]);
  expect((await first.get(trust)).data).toEqual(trust.data);
});

test('that does not keep a Namespace from going', async () => {
  const app = uniqueName();
  await hub.deploy([namespace(app)], { app, to: `name=${first.name}` });
  await furnish(app);
  await hub.api.delete(namespace(app));
  await expect.poll(async () => (await first.get(namespace(app))).status.phase).toBe('Terminating');
});

test('a bound claim from kubectl get binds anew on another cluster', async () => {
  await workloadsForTest([first, second], { also: ['persistentvolume-binder'] });
  const app = uniqueName();
  const wanted = { accessModes: ['ReadWriteOnce'], storageClassName: app };
  const volume = (name) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: `${app}-${name}` },
    spec: { ...wanted, capacity: { storage: '1Gi' }, hostPath: { path: '/data' } },
  });
  const spec = { ...wanted, resources: { requests: { storage: '1Gi' } } };
  const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data', namespace: app }, spec };
  const binding = (member) =>
    expect
      .poll(() => member.get(claim))
      .toMatchObject({ spec: { volumeName: `${app}-${member.name}` }, status: { phase: 'Bound' } });
  for (const member of [first, second]) await member.create(volume(member.name));
  for (const object of [namespace(app), claim]) await first.create(object);
  await binding(first);

  const exported = JSON.parse(await outputOf(kubectl(first, ['get', 'pvc', 'data', '-n', app, '-o', 'json'])));
  await hub.deploy([exported], { app, to: 'all', adopt: true });
  await Promise.all([first, second].map(binding));
});
