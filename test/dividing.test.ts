import { expect, test, vi } from 'vitest';
import {
  byWeights,
  deployment,
  hubForFile,
  members,
  policy,
  uniqueName,
  widget,
  widgetDefinition,
} from './harness/index.ts';

function scalableDefinition(group) {
  const definition = widgetDefinition(group);
  const scale = { specReplicasPath: '.spec.pool.size', statusReplicasPath: '.status.size' };
  definition.spec.versions[0].subresources = { scale };
  return definition;
}

const hub = await hubForFile({ members });

/** A policy that divides one object among the members by these weights. */
function weighted(object, ...weights) {
  const replicaScheduling = byWeights(members, weights);
  return policy(object.metadata.namespace, 'weighted', [object], { placement: { replicaScheduling } });
}

const specsOf = (object) => Promise.all(members.map(async (member) => (await member.get(object))?.spec));
const sizesOf = async (object) => (await specsOf(object)).map((spec) => spec?.pool.size);

test.concurrent(
  'K 6735: under weights 170:110:60 no cluster shrinks on the way up or grows on the way down',
  async () => {
    const ns = uniqueName();
    const web = (replicas) => deployment(ns, 'web', { replicas });
    const up = [
      [1, [1, undefined, undefined]],
      [5, [2, 2, 1]],
      [6, [3, 2, 1]],
      [50, [25, 16, 9]],
    ];
    for (const [replicas, shares] of [...up, ...up.toReversed().slice(1), [0, [0, 0, 0]]]) {
      await hub.deploy([web(replicas), weighted(web(), 170, 110, 60)]);
      expect(
        (await specsOf(web())).map((spec) => spec?.replicas),
        `${replicas} replicas`,
      ).toEqual(shares);
    }
  },
);

test.concurrent('a custom resource is divided by the scale subresource of its CRD on the hub', async () => {
  const ns = uniqueName();
  const definition = scalableDefinition(`${ns}.example.com`);
  const pool = widget(`${ns}.example.com`, ns, 'pool', { pool: { size: 9, colour: 'red' } });
  await hub.deploy([pool, weighted(pool, 1, 2), definition, policy(undefined, ns, [definition])]);

  expect(await specsOf(pool)).toEqual([
    { pool: { size: 3, colour: 'red' } },
    { pool: { size: 6, colour: 'red' } },
    undefined,
  ]);
  await hub.remove([pool, definition]);
});

test.concurrent('a custom resource is divided when only the members have its CRD', async ({ onTestFinished }) => {
  const ns = uniqueName();
  const definition = scalableDefinition(`${ns}.example.com`);
  await Promise.all(members.map((member) => member.create(definition)));
  onTestFinished(() => Promise.all(members.map((member) => member.delete(definition))));
  const pool = widget(`${ns}.example.com`, ns, 'pool', { pool: { size: 8 } });
  await hub.client.apply([pool, weighted(pool, 3, 1)]);

  await vi.waitFor(async () => expect(await sizesOf(pool)).toEqual([6, 2, undefined]), { timeout: 30_000 });
});
