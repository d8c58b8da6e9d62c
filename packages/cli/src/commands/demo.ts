import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { HubClient } from '@flotilla/client';
import { count } from '@flotilla/core';
import { startHub } from '@flotilla/hub';
import { findPrograms, simulateDeployments, startFleet, type LocalCluster } from '@flotilla/sandbox';
import { connect } from '../connect.ts';
import { certificateNote, openInBrowser } from '../dashboard/browser.ts';
import { dashboardFolder } from '../dashboard/folder.ts';
import type { OutputFlags } from '../flags.ts';
import { readInput } from '../input/files.ts';
import { complain, report, shellWord } from '../output/print.ts';
import { statusLines } from '../output/status.ts';
import { announceInstall, findRedis } from '../programs.ts';
import { createLogger, runUntil, stopSignal } from '../service.ts';
import { waitFor } from '../waiting/wait.ts';
import { joinCluster } from './join.ts';

/** From the bundle, whose files all lie in dist/. */
const examples = fileURLToPath(new URL('../examples', import.meta.url));

export async function run(flags: OutputFlags & { clusters: number; open: boolean }): Promise<void> {
  const signal = stopSignal();
  const directory = await mkdtemp(join(tmpdir(), 'flotilla-demo-'));
  const parts = [{ stop: () => rm(directory, { recursive: true, force: true }) }];
  const stop = async () => {
    for (const part of parts.splice(0).reverse()) await part.stop();
  };

  try {
    await findPrograms(['redis-server', 'etcd', 'kube-apiserver'], { onInstall: announceInstall, signal });
    complain(`Starting Redis, a hub and ${count(flags.clusters, 'cluster')}...`);
    const names = Array.from({ length: flags.clusters }, (_, index) => `member${index + 1}`);
    const fleet = await startFleet({ names, directory, signal });
    parts.push(fleet, ...fleet.clusters.map((cluster) => simulateDeployments(cluster)));
    const log = createLogger('info', join(directory, 'hub.log'));
    const hub = await startHub({
      dataDir: join(directory, 'hub'),
      host: '127.0.0.1',
      port: 0,
      redis: { findProgram: findRedis },
      agents: true,
      dashboardFolder,
      log,
    });
    parts.push(hub);

    const { client } = await connect({ kubeconfig: hub.kubeconfig });
    const status = await propagateExample(client, fleet.clusters);
    const { url: dashboard } = await client.dashboard.link();
    const isOpened = flags.open && process.stdout.isTTY && (await openInBrowser(dashboard));
    const clusters = fleet.clusters.map(({ name, kubeconfig }) => ({ name, kubeconfig }));
    report(flags, { url: hub.url, kubeconfig: hub.kubeconfig, dashboard, clusters, status }, () => [
      '',
      ...statusLines(status),
      '',
      isOpened ? 'The dashboard is opening in your browser.' : `To see it in the dashboard: ${dashboard}`,
      certificateNote,
      '',
      ...nextSteps(hub.kubeconfig, fleet.clusters),
    ]);
  } catch (error) {
    await stop();
    if (!signal.aborted) throw error;
  }
  await runUntil(signal, { stop });
}

async function propagateExample(client: HubClient, clusters: LocalCluster[]) {
  await Promise.all(
    clusters.map((cluster, index) =>
      joinCluster(client, cluster.name, {
        clusterKubeconfig: cluster.kubeconfig,
        label: { env: index === 0 ? 'staging' : 'prod' },
      }),
    ),
  );
  const manifests = await readInput({ filename: [join(examples, 'hello')] });
  const { objects } = await client.apply(
    manifests.map(({ value }) => value),
    { app: 'hello', to: 'all' },
  );
  const { status, fault } = await waitFor(client, objects, { wait: 'healthy', timeout: 30_000, maxUnreachable: 0 });
  if (fault) throw fault;
  return status;
}

/** An example's folder, as short as it can be typed. */
function pathOf(example: string): string {
  const path = join(examples, example);
  const nearby = relative('.', path);
  return shellWord(nearby.startsWith('..') ? path : nearby);
}

function nextSteps(kubeconfig: string, [first]: LocalCluster[]): string[] {
  const flotilla = process.env.npm_command ? 'npx flotilla' : 'flotilla';
  return [
    'These are real Kubernetes API servers without nodes, so the objects are stored but no pods run.',
    'Pod health is simulated: a Deployment turns healthy, unless the tag of an image is "bad".',
    '',
    'Try this in another terminal:',
    // Anywhere else, npx would not find this copy of the command.
    ...(process.env.npm_command ? [`  cd ${shellWord(process.cwd())}`] : []),
    `  export FLOTILLA_KUBECONFIG=${shellWord(kubeconfig)}`,
    `  ${flotilla} get clusters`,
    `  kubectl --kubeconfig ${shellWord(first?.kubeconfig ?? '')} get deployments -n hello`,
    `  ${flotilla} apply -f ${pathOf('hello')} --app hello --to env=staging --wait`,
    `  ${flotilla} status`,
    `  ${flotilla} get events -A`,
    `  ${flotilla} dashboard --no-open`,
    '',
    'Then roll out a good version, and a bad one that fails at the canary and is rolled back:',
    `  ${flotilla} apply -f ${pathOf('rollout')} -n shop --wait`,
    `  ${flotilla} apply -f ${pathOf('rollout/bad')} -n shop --wait`,
    `  ${flotilla} rollout status shop -n shop --watch=false`,
    '',
    'Press Ctrl-C to stop it all and clean up.',
  ];
}
