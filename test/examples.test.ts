import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configMap, deployment, hubForFile, members, root, uniqueName } from './harness/index.ts';

const [staging, prod] = members;
const hub = await hubForFile();
await hub.join(staging, { env: 'staging' });
await hub.join(prod, { env: 'prod' });
await hub.ready();

const ns = uniqueName();

/** For each folder: how it is applied, and which clusters then hold which objects. */
const examples = {
  hello: {
    flags: ['--app', 'hello', '--to', 'all'],
    objects: [
      configMap('hello', 'page'),
      deployment('hello', 'web'),
      { apiVersion: 'v1', kind: 'Service', metadata: { namespace: 'hello', name: 'web' } },
    ],
    clusters: [staging, prod],
  },
  strategy: {
    flags: ['-n', ns, '--app', 'tuning', '--to', 'env=staging'],
    objects: [configMap(ns, 'tuning')],
    clusters: [staging],
  },
  policy: { flags: ['-n', ns], objects: [configMap(ns, 'settings')], clusters: [prod] },
};

test.each(readdirSync(join(root, 'examples')))('examples/%s reaches its clusters, and no others', async (folder) => {
  expect(examples).toHaveProperty([folder]);
  const { flags, objects, clusters } = examples[folder];

  const { code, stderr } = await hub.run(['apply', '-f', join('examples', folder), ...flags, '--wait']);
  expect(code, stderr).toBe(0);
  expect(stderr).not.toContain('warning');
  for (const member of [staging, prod]) {
    const present = await Promise.all(objects.map(async (object) => (await member.get(object)) !== undefined));
    expect(present, member.name).toEqual(objects.map(() => clusters.includes(member)));
  }
});
