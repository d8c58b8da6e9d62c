import { chmodSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { formatYaml } from '@flotilla/core';
import { findPrograms } from '@flotilla/sandbox';
import { expect, test } from 'vitest';
import { blocksIn } from '../scripts/docs/markdown.ts';
import { clustersForTest, deployment, hubForTest, namespace, root, scratchFolder, start } from './harness/index.ts';
import { workloadsForTest } from './harness/index.ts';
import { outputOf } from './harness/programs.ts';

// The first cluster runs the real workload controllers. Its kubelet is simulated.

/** In an order that a reader could take: a page, how one of its shell blocks begins, and what that prints. */
const tour = [
  ['guides/clusters', 'flotilla join eu-1 --cluster-kubeconfig', /eu-1 is Ready/],
  ['guides/move-in', 'flotilla import', /Deployment\/shop\/web/],
  ['guides/ship', 'flotilla apply', /applied on 1 cluster: eu-1/],
  ['guides/move-in', 'flotilla apply', /applied on 1 cluster/],
  ['guides/ship', 'flotilla apply -f shop/ --app shop --wait=healthy', /healthy on 1 cluster/],
  ['guides/incidents', 'flotilla status', /is placed on 1 of 2 clusters/],
  ['guides/clusters', 'flotilla label', /^env=prod$/m],
  ['guides/clusters', 'flotilla taint', /untainted/],
  ['guides/install', 'flotilla scale', /16 workers/],
  ['guides/ship', 'flotilla get cluster', /No changes/],
  ['guides/ship', 'flotilla plan', /applied on 2 clusters/],
  ['guides/incidents', 'flotilla suspend', /shop:1\.4\.1[^]*Resumed the application shop/],
  ['guides/secure', 'flotilla token create', /shop-ci +editor/],
  ['guides/secure', 'flotilla audit', /admin +apply +done/],
  ['guides/backup', 'flotilla backup', /hub\.backup/],
  ['guides/backup', 'flotilla export', /fleet\/[^]*eu-1\//],
];

function blockOf(page, beginning) {
  const blocks = blocksIn(readFileSync(`${root}docs/${page}.md`, 'utf8'));
  const block = blocks.find(({ language, text }) => language === 'sh' && text.startsWith(beginning));
  expect(block, `docs/${page}.md has a block that begins with ${beginning}`).toBeDefined();
  return block.text;
}

/** The reader's own kubeconfig, with the names by which the manual calls the cluster. */
function kubeconfigOf({ kubeconfig }) {
  const config = JSON.parse(readFileSync(kubeconfig, 'utf8'));
  const contexts = ['prod-eu', 'eu-1'].map((name) => ({ ...config.contexts[0], name }));
  return JSON.stringify({ ...config, contexts, 'current-context': 'eu-1' });
}

test("the manual's everyday commands work as they are written", { timeout: 240_000 }, async () => {
  const [[first, second], hub, { kubectl }] = await Promise.all([
    clustersForTest(['eu-1', 'eu-2']),
    hubForTest(),
    findPrograms(['kubectl']),
  ]);
  await workloadsForTest([first]);
  const web = deployment('shop', 'web');
  await Promise.all([hub.join(second), first.create(namespace('shop')).then(() => first.create(web))]);

  const home = scratchFolder({
    '.kube/config': kubeconfigOf(first),
    'bin/flotilla': `#!/bin/sh\nexec '${process.execPath}' '${root}dist/flotilla.js' "$@"\n`,
    'shop/web.yaml': formatYaml(web),
  });
  chmodSync(`${home}/bin/flotilla`, 0o755);
  symlinkSync(hub.dataDir, `${home}/.flotilla`);
  const env = {
    HOME: home,
    PATH: [`${home}/bin`, dirname(kubectl), process.env.PATH].join(':'),
    KUBECONFIG: undefined,
    FLOTILLA_KUBECONFIG: undefined,
  };

  for (const [page, beginning, printed] of tour) {
    const { ended } = start('bash', ['-ec', blockOf(page, beginning)], { env, cwd: home });
    expect(await outputOf(ended), `docs/${page}.md: ${beginning}`).toMatch(printed);
  }
});
