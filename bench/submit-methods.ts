import type { Resource } from '@flotilla/core';
import { forEachConcurrently } from './rig/concurrently.ts';
import type { Member } from './rig/member.ts';
import type { Rig } from './rig/rig.ts';
import { kindOf, policyFor, workload, workloadKinds } from './workload.ts';

/** One way to get objects onto every member. */
export interface SubmitMethod {
  name: string;
  /** Not timed. */
  prepare?(rig: Rig, namespace: string): Promise<unknown>;
  submit(rig: Rig, objects: Resource[], namespace: string): Promise<unknown>;
}

export const direct: SubmitMethod = {
  name: 'direct',
  submit: ({ members }, objects) =>
    Promise.all(members.map((member) => forEachConcurrently(8, objects, (object) => member.apply(object)))),
};

export const atomic: SubmitMethod = {
  name: 'one atomic apply',
  submit: ({ hub }, objects, namespace) => hub.client.apply(objects, { app: namespace, to: 'all' }),
};

export const oneByOne: SubmitMethod = {
  name: 'posted one by one',
  prepare: ({ hub }, namespace) => hub.client.apply([policyFor(namespace)]),
  submit: ({ hub }, objects) => forEachConcurrently(16, objects, (object) => hub.client.create(kindOf(object), object)),
};

let namespaces = 0;

/** Creates a new namespace on these members. */
export async function newNamespace(members: Member[]): Promise<string> {
  const name = `bench-${namespaces++}`;
  for (const member of members) await member.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  return name;
}

/** The seconds from the start of the submission until the rig's members all have the objects. */
export async function timeToArrive(rig: Rig, method: SubmitMethod, namespace: string, pairs: number): Promise<number> {
  const objects = workload(namespace, pairs);
  await method.prepare?.(rig, namespace);
  const watches = await Promise.all(
    rig.members.flatMap((member) => workloadKinds.map((kind) => member.watch(kind, namespace))),
  );
  const start = performance.now();
  const [end] = await Promise.all([
    Promise.all(watches.map((watch) => watch.until((objects) => objects.size === pairs))).then(() => performance.now()),
    method.submit(rig, objects, namespace),
  ]);
  for (const watch of watches) watch.close();
  return (end - start) / 1000;
}
