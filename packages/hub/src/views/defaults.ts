import { mapAt, mergePatch, omitAt, valueAt, type Json, type JsonObject, type Resource } from '@flotilla/core';

interface Default {
  /** Of the map that holds the field, within `spec`. */
  parent: string[];
  field: string;
  value: Json;
}

const replicas: Default = { parent: [], field: 'replicas', value: 1 };
const rollingUpdate: Default = { parent: ['updateStrategy'], field: 'type', value: 'RollingUpdate' };

/** Without these, kubectl refuses to follow a rollout, or takes one with no pods for complete. */
const defaultsByKind = new Map([
  ['Deployment', [replicas, { parent: [], field: 'progressDeadlineSeconds', value: 600 }]],
  ['StatefulSet', [replicas, rollingUpdate]],
  ['DaemonSet', [rollingUpdate]],
]);

function missingFrom(body: Resource): Default[] {
  const defaults = body.apiVersion === 'apps/v1' ? defaultsByKind.get(body.kind) : undefined;
  return (defaults ?? []).filter(({ parent, field }) => valueAt(body, 'spec', ...parent, field) === undefined);
}

/** A template as a read shows it. */
export function withDefaults(body: Resource): Resource {
  const missing = missingFrom(body);
  if (missing.length === 0) return body;
  const patches = missing.map(({ parent, field, value }) =>
    parent.reduceRight<JsonObject>((inner, step) => ({ [step]: inner }), { [field]: value }),
  );
  return { ...body, spec: patches.reduce<Json>(mergePatch, mapAt(body, 'spec')) };
}

/** What was read from `stored` and sent back, without the defaults that the read added and the writer left alone. */
export function withoutDefaults(sent: Resource, stored: Resource): Resource {
  const echoed = missingFrom(stored).filter(
    ({ parent, field, value }) => valueAt(sent, 'spec', ...parent, field) === value,
  );
  if (echoed.length === 0) return sent;
  return {
    ...sent,
    spec: echoed.reduce((spec, { parent, field }) => omitAt(spec, parent, [field]), mapAt(sent, 'spec')),
  };
}
