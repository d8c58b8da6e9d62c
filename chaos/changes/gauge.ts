import type { KindInfo, Resource } from '@flotilla/core';

/** A custom kind that holds `data` as a ConfigMap does, and has a status for a controller to keep writing. */
export const gaugeKind: KindInfo = {
  group: 'chaos.example.com',
  kind: 'Gauge',
  plural: 'gauges',
  namespaced: true,
  versions: ['v1'],
  shortNames: [],
};

const { group, kind, plural } = gaugeKind;

export const gaugeType = { apiVersion: `${group}/v1`, kind };

const texts = { type: 'object', additionalProperties: { type: 'string' } };

export const gaugeDefinition: Resource = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { kind, plural },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: 'object', properties: { data: texts, status: texts } } },
      },
    ],
  },
};
