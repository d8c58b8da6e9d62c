import { listAt, numberAt, stringAt, type Json, type Resource } from '@flotilla/core';
import type { Random } from '../random.ts';

/** One version of an application under a rollout: a Deployment, and a ConfigMap whose name ends in the version. */
export interface Release {
  version: number;
  /** For a bad release: the first cluster on which its pods fail, and the image tag that makes them fail. */
  flaw?: { cluster: string; tag: string };
}

const replicas = 2;

/** An endless series of releases. The second is bad, and so are two in five of the rest. */
export function* releases(stages: string[], random: Random): Generator<Release, never> {
  for (let version = 1; ; version++) {
    const flaw = {
      cluster: random.pick([...stages.slice(0, 1), ...stages]),
      tag: random.pick(['bad', 'missing', 'unready', 'unschedulable']),
    };
    yield version === 2 || random.chance(0.4) ? { version, flaw } : { version };
  }
}

/** @param stages The one cluster of each stage, in order. */
export function manifestsOf(namespace: string, stages: string[], { version, flaw }: Release): Resource[] {
  const metadata = { name: 'web', namespace };
  const labels = { app: 'web' };
  const deployments = { apiVersion: 'apps/v1', kind: 'Deployment' };
  const tagOn = (cluster: string | undefined) => `${flaw && flaw.cluster === cluster ? flaw.tag : 'good'}-${version}`;
  // A flaw at the first stage is in the template. One at a later stage comes by an override for that cluster.
  const overridden = flaw?.cluster ?? stages.at(-1) ?? '';
  const rule = {
    targetCluster: { clusterNames: [overridden] },
    overriders: { imageOverrider: [{ component: 'Tag', operator: 'replace', value: tagOn(overridden) }] },
  };
  return [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `notes-${version}`, namespace } },
    {
      ...deployments,
      metadata,
      spec: {
        replicas,
        progressDeadlineSeconds: flaw ? 2 : 600,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [{ name: 'web', image: `web:${tagOn(stages[0])}` }] } },
      },
    },
    {
      apiVersion: 'policy.karmada.io/v1alpha1',
      kind: 'OverridePolicy',
      metadata,
      spec: { resourceSelectors: [deployments], overrideRules: [rule] },
    },
    {
      apiVersion: 'flotilla.dev/v1alpha1',
      kind: 'RolloutPolicy',
      metadata,
      spec: {
        resourceSelectors: [deployments, { apiVersion: 'v1', kind: 'ConfigMap' }],
        stages: stages.map((name) => ({ name, targetCluster: { clusterNames: [name] } })),
      },
    },
  ];
}

/** The version that an image, or the name of a release's ConfigMap, ends in. Otherwise 0. */
export function versionIn(text = ''): number {
  return Number(/-(\d+)$/.exec(text)?.[1] ?? 0);
}

/** The version in a member's Deployment, and whether its status shows all its pods ready and no old pod left. */
export function readDeployment(deployment: Json): { version: number; isHealthy: boolean } {
  const [container] = listAt(deployment, 'spec', 'template', 'spec', 'containers');
  const inStatus = (field: string) => numberAt(deployment, 'status', field);
  return {
    version: versionIn(stringAt(container, 'image')),
    isHealthy:
      inStatus('observedGeneration') === numberAt(deployment, 'metadata', 'generation') &&
      ['replicas', 'updatedReplicas', 'availableReplicas'].every((field) => inStatus(field) === replicas),
  };
}
