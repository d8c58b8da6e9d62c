import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cached, Fault, formatYaml, limits, type JsonObject } from '@flotilla/core';
import { withScratchFolder } from '../../programs/janitor.ts';
import { runProgram, type RunResult } from '../../programs/run-program.ts';
import { withEndpoint, type Answer } from '../cluster/endpoint.ts';

export interface HelmRun {
  program: string;
  archive: Buffer;
  release: { name: string; namespace: string };
  values: JsonObject;
  includeCrds: boolean;
  /** Stands in for the cluster. */
  server: Answer;
  signal: AbortSignal;
}

const flags = [
  // Has Helm ask the server for its capabilities and lookups.
  '--dry-run=server',
  // Spares the check that no object exists yet. The prelude tells the templates what is true.
  '--is-upgrade',
  // The member checks each object when it is planned or applied.
  '--disable-openapi-validation',
  '--values=-',
];

const extraFlags = new Map<string, string[]>();

/** Without `--validate`, Helm 3 makes up its capabilities. Helm 4 refuses that flag beside `--dry-run`. */
async function extraFlagsOf({ program, signal }: HelmRun): Promise<string[]> {
  const known = extraFlags.get(program);
  if (known) return known;
  const { stdout } = await runProgram(program, ['version', '--short'], { timeoutMs: limits.renderMs, signal });
  const major = /^v([34])\./.exec(stdout.toString())?.[1];
  if (!major) throw new Fault('InternalError', `${program} is neither Helm 3 nor Helm 4.`);
  return cached(extraFlags, program, () => (major === '3' ? ['--validate'] : []));
}

/** Runs `helm template`. The values go to its standard input, so they are in no file and no command line. */
export async function runHelm(run: HelmRun): Promise<RunResult> {
  const options = [...flags, ...(await extraFlagsOf(run)), `--include-crds=${run.includeCrds}`];
  return withEndpoint(run.server, (url) =>
    withScratchFolder(async (folder) => {
      const [chart, kubeconfig] = [join(folder, 'chart.tgz'), join(folder, 'kubeconfig')];
      await Promise.all([writeFile(chart, run.archive), writeFile(kubeconfig, formatYaml(kubeconfigFor(url)))]);
      const args = ['template', ...options, '--', run.release.name, chart];
      const result = await runProgram(run.program, args, {
        env: {
          KUBECONFIG: kubeconfig,
          HELM_NAMESPACE: run.release.namespace,
          // No cache can be written there, which saves a hundred files.
          KUBECACHEDIR: '/dev/null',
          // A second guard: whatever Helm might still want from the network goes to a server that refuses it.
          HTTP_PROXY: url.origin,
          HTTPS_PROXY: url.origin,
        },
        stdin: formatYaml(run.values),
        timeoutMs: limits.renderMs,
        signal: run.signal,
      });
      return { ...result, stderr: result.stderr.replaceAll(url.href, '').replaceAll(chart, 'the chart') };
    }),
  );
}

const kubeconfigFor = (url: URL): JsonObject => ({
  apiVersion: 'v1',
  kind: 'Config',
  clusters: [{ name: 'render', cluster: { server: url.href } }],
  contexts: [{ name: 'render', context: { cluster: 'render' } }],
  'current-context': 'render',
});
