import { isJsonObject, listAt, valueAt } from '@flotilla/core';
import type { FieldPath, Json, JsonObject, Resource } from '@flotilla/core';

/* Defaults of optional parts, such as a probe or a volume, without which `kubectl describe` crashes. */

/** A value that a read shows where the stored object has none. */
export interface Default {
  /** The path of the map that holds the field. */
  parent: FieldPath;
  field: string;
  value: Json;
}

/** The defaults of each map at a path, in which `*` stands for every item of a list. */
type Rule = [path: string[], values: JsonObject];

const azureDisk = { kind: 'Shared', fsType: 'ext4', cachingMode: 'ReadWrite', readOnly: false };

function podRules(...spec: string[]): Rule[] {
  const probes = ['containers', 'initContainers'].flatMap((list) =>
    ['livenessProbe', 'readinessProbe', 'startupProbe'].map((probe) => [...spec, list, '*', probe]),
  );
  const volumes = [...spec, 'volumes', '*'];
  return [
    ...probes.map((probe): Rule => [[...probe, 'grpc'], { service: '' }]),
    [[...volumes, 'projected', 'sources', '*', 'serviceAccountToken'], { expirationSeconds: 3600 }],
    [[...volumes, 'azureDisk'], azureDisk],
  ];
}

const workloadRules = podRules('spec', 'template', 'spec');

const rulesByKind = new Map<string, Rule[]>([
  ['apps/v1/Deployment', workloadRules],
  ['apps/v1/StatefulSet', workloadRules],
  ['apps/v1/DaemonSet', workloadRules],
  ['apps/v1/ReplicaSet', workloadRules],
  ['v1/ReplicationController', workloadRules],
  ['batch/v1/Job', workloadRules],
  ['batch/v1/CronJob', podRules('spec', 'jobTemplate', 'spec', 'template', 'spec')],
  ['v1/Pod', podRules('spec')],
  ['v1/PersistentVolume', [[['spec', 'azureDisk'], azureDisk]]],
  ['discovery.k8s.io/v1/EndpointSlice', [[['ports', '*'], { name: '', protocol: 'TCP' }]]],
]);

function mapsAt(value: Json | undefined, pattern: string[], path: FieldPath = []): FieldPath[] {
  const step = pattern[path.length];
  if (value === undefined) return [];
  if (step === undefined) return isJsonObject(value) ? [path] : [];
  if (step !== '*') return mapsAt(valueAt(value, step), pattern, [...path, step]);
  return listAt(value).flatMap((item, index) => mapsAt(item, pattern, [...path, index]));
}

export function nestedDefaults(body: Resource): Default[] {
  return (rulesByKind.get(`${body.apiVersion}/${body.kind}`) ?? []).flatMap(([pattern, values]) =>
    mapsAt(body, pattern).flatMap((parent) =>
      Object.entries(values).map(([field, value = null]) => ({ parent, field, value })),
    ),
  );
}
