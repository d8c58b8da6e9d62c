import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { groupKindOf, hookEventsOf, isKind, kinds, limits, listAt, mapAt, readManifests } from '@flotilla/core';
import { splitApiVersion, stringAt, type JsonObject } from '@flotilla/core';
import { findPrograms } from '@flotilla/sandbox';
import type { ChartCluster } from '@flotilla/sources';
import type { Access } from './member.ts';

export interface ChartRelease {
  folder: string;
  name: string;
  namespace: string;
  /** From the chart's folder. */
  valuesFiles: string[];
  set: string[];
}

/** Runs the real Helm against a control cluster. */
export class Control {
  constructor(
    private readonly access: Access,
    private readonly release: ChartRelease,
  ) {}

  /** Hooks are rendered and stored, but not run: no pod starts on the cluster. */
  async run(operation: 'install' | 'upgrade'): Promise<void> {
    const { valuesFiles, set } = this.release;
    const values = [...valuesFiles.map((file) => `--values=${file}`), ...set.map((setting) => `--set=${setting}`)];
    const run = () => this.#helm(operation, this.release.name, '.', '--create-namespace', '--no-hooks', ...values);
    await run().catch((error: unknown) => {
      // Without --wait, Helm 4 may go on before the kinds of crds/ are served. It has then created nothing else.
      if (!/ensure CRDs are installed first|unable to get apiresource/.test(String(error))) throw error;
      return run();
    });
  }

  /** The objects and hooks of Helm's record. An object has the namespace and labels that Helm gave it on the cluster. */
  async objects(cluster: ChartCluster): Promise<JsonObject[]> {
    const { name, namespace } = this.release;
    const text = `${await this.#helm('get', 'manifest', name)}\n${await this.#helm('get', 'hooks', name)}`;
    const recorded = readManifests(Buffer.from(text), 'the release', { lastKeyWins: true });
    return Promise.all(recorded.map(({ value }) => asWritten(value, namespace, cluster)));
  }

  async #helm(...args: string[]): Promise<string> {
    const { helm } = await findPrograms(['helm']);
    const env = {
      KUBECONFIG: this.access.kubeconfig,
      HELM_NAMESPACE: this.release.namespace,
      KUBECACHEDIR: '/dev/null',
    };
    const options = { cwd: this.release.folder, env, maxBuffer: limits.applyBytes };
    return (await promisify(execFile)(helm, args, options)).stdout;
  }
}

const noLimit = new AbortController().signal;

async function asWritten(object: JsonObject, releaseNamespace: string, cluster: ChartCluster): Promise<JsonObject> {
  const apiVersion = stringAt(object, 'apiVersion') ?? '';
  const type = groupKindOf({ apiVersion, kind: stringAt(object, 'kind') ?? '' });
  const kind = cluster.kinds.find((served) => isKind(served, type));
  if (!kind) throw new Error(`The control cluster does not serve ${type.kind}`);
  const namespace = kind.namespaced ? stringAt(object, 'metadata', 'namespace') || releaseNamespace : undefined;
  const metadata = { ...mapAt(object, 'metadata'), namespace };
  if (hookEventsOf(object).length > 0) return { ...object, metadata };

  const name = stringAt(object, 'metadata', 'name');
  const live = await cluster.read({ kind, version: splitApiVersion(apiVersion).version, namespace, name }, noLimit);
  if (!live) throw new Error(`Helm has not created ${type.kind} ${name}`);
  const label = 'app.kubernetes.io/managed-by';
  const labels = { ...mapAt(object, 'metadata', 'labels'), [label]: stringAt(live, 'metadata', 'labels', label) };
  return { ...object, metadata: { ...metadata, labels } };
}

export async function crdNamesOn(cluster: ChartCluster): Promise<string[]> {
  const list = await cluster.read({ kind: kinds.crd, version: 'v1' }, noLimit);
  return listAt(list, 'items').flatMap((crd) => stringAt(crd, 'metadata', 'name') ?? []);
}
