import { refOf } from '@flotilla/core';
import { expect, test } from 'vitest';
import {
  configMap,
  hubForFile,
  members,
  policy,
  proxyForFile,
  secret,
  uniqueName,
  withMetadata,
} from './harness/index.ts';

const [member] = members;
const proxy = await proxyForFile(member);
const hub = await hubForFile({ members: [proxy] });

const strays = async (request = {}) => (await hub.client.status(request)).strays;

/** Simulated: a restored etcd brings the object back as it was, but for its UID. */
function bringBack({ metadata: { name, namespace, labels, annotations }, ...object }) {
  return member.create({ ...object, metadata: { name, namespace, labels, annotations } });
}

test('status lists pruned objects that are back on a member, and no object that has a reason to be there', async () => {
  const ns = uniqueName();
  const [wanted, preserved] = [configMap(ns, 'wanted'), configMap(ns, 'preserved')];
  const guarded = withMetadata(configMap(ns, 'guarded'), { annotations: { 'flotilla.dev/protect': 'true' } });
  const pruned = [configMap(ns, 'pruned'), secret(ns, 'last-of-its-kind', { a: 'b' })];
  const preserving = policy(ns, 'preserving', [preserved], { preserveResourcesOnDeletion: true });
  await hub.client.apply([preserved, preserving]);
  await hub.deploy([wanted, guarded, ...pruned], { app: ns, to: 'all' });
  await hub.settled([preserved]);
  const snapshot = await Promise.all(pruned.map((object) => member.get(object)));
  await hub.remove([preserved, guarded, ...pruned]);
  // A controller copies the marks to an object of its own.
  await bringBack(withMetadata(snapshot[0], { name: 'copy' }));

  await bringBack(snapshot[0]);
  await expect.poll(strays).toEqual([{ cluster: member.name, objects: [refOf(pruned[0])], more: 0 }]);

  // No watch covers Secrets any more. A restore is an outage, and after one every kind is looked at.
  const endOutage = proxy.intercept('GET', '/readyz', ({ drop }) => drop());
  await expect.poll(async () => (await hub.client.status({})).clusters[0].ready).toBe('False');
  await bringBack(snapshot[1]);
  endOutage();
  await expect.poll(strays).toEqual([{ cluster: member.name, objects: pruned.map(refOf), more: 0 }]);
  expect((await hub.run(['status'])).stdout).toContain(`Secret/${ns}/last-of-its-kind on ${member.name}`);
  expect([await strays({ app: ns }), await strays({ namespace: 'other' })]).toEqual([undefined, undefined]);

  // They were left alone, or these would fail.
  await member.delete(pruned[1]);
  await member.delete(pruned[0]);
  await expect.poll(strays).toBeUndefined();
  expect(await member.get(preserved)).toBeDefined();
});
