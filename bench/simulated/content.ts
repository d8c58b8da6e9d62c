import { mapAt, numberAt, parseJson, type JsonObject } from '@flotilla/core';
import type { Member, MemberAccess } from '../rig/member.ts';

/** What the copies of one manifest have in common on all members, as pieces of JSON. */
export interface Content {
  /** Every field but `metadata` and `status`, with the server's defaults. */
  fields: string;
  /** The applier's entry in `managedFields`. */
  manager: string;
  hasGeneration: boolean;
  /** The status that an API server gives a new object, if any. */
  firstStatus: string | undefined;
  /** Set for a Deployment. */
  replicas: number | undefined;
}

/** Learns from a dry run on a real API server what it makes of a manifest, once for each manifest. */
export class Contents {
  readonly #known = new Map<string, Promise<Content>>();

  constructor(private readonly model: Member<MemberAccess>) {}

  /** Copies differ in the values of their labels and annotations, which change neither defaults nor managed fields. */
  of(url: string, { metadata, ...fields }: JsonObject): Promise<Content> {
    const { uid: _uid, resourceVersion: _version, ...own } = mapAt(metadata);
    const key = JSON.stringify([
      url,
      Object.keys(mapAt(own, 'labels')),
      Object.keys(mapAt(own, 'annotations')),
      fields,
    ]);
    const content = this.#known.get(key) ?? this.#learn(url, { ...fields, metadata: own });
    this.#known.set(key, content);
    return content;
  }

  async #learn(url: string, manifest: JsonObject): Promise<Content> {
    const { metadata, status, ...fields } = mapAt(parseJson(await this.model.dryRun(url, JSON.stringify(manifest))));
    return {
      fields: JSON.stringify(fields).slice(1, -1),
      manager: JSON.stringify(mapAt(metadata).managedFields).slice(1, -1),
      hasGeneration: numberAt(metadata, 'generation') !== undefined,
      firstStatus: JSON.stringify(status),
      replicas: numberAt(fields, 'spec', 'replicas'),
    };
  }
}

const counts = ['replicas', 'updatedReplicas', 'readyReplicas', 'availableReplicas'];
export const time = new Date().toISOString().replace(/\.\d+/, '');
const times = { lastUpdateTime: time, lastTransitionTime: time };
const conditions = [
  { type: 'Available', reason: 'MinimumReplicasAvailable', message: 'Deployment has minimum availability.' },
  {
    type: 'Progressing',
    reason: 'NewReplicaSetAvailable',
    message: 'ReplicaSet "app-5d4f8b7c9d" has successfully progressed.',
  },
].map((condition) => ({ ...condition, status: 'True', ...times }));
const conditionsText = JSON.stringify(conditions);

/** The status of a Deployment that has rolled out. */
export function healthyStatus(replicas: number, generation: number): string {
  const numbers = counts.map((count) => `"${count}":${replicas}`).join(',');
  return `{"observedGeneration":${generation},${numbers},"conditions":${conditionsText}}`;
}

const owning = (fields: string[]) => Object.fromEntries(fields.map((field) => [`f:${field}`, {}]));
const ownedConditions = conditions.map((condition) => [
  `k:{"type":"${condition.type}"}`,
  { '.': {}, ...owning(Object.keys(condition)) },
]);

/** The entry in `managedFields` of the controller that writes `healthyStatus`. */
export const statusManager = JSON.stringify({
  manager: 'kube-controller-manager',
  operation: 'Update',
  apiVersion: 'apps/v1',
  time,
  fieldsType: 'FieldsV1',
  fieldsV1: {
    'f:status': {
      ...owning([...counts, 'observedGeneration']),
      'f:conditions': { '.': {}, ...Object.fromEntries(ownedConditions) },
    },
  },
  subresource: 'status',
});
