import { stringifyJson } from '@flotilla/core';
import { expect, test } from 'vitest';
import { compareWithHelm } from '../scripts/compare-charts/compare.ts';
import { members, scratchFolder, uniqueName, widgetDefinition } from './harness/index.ts';

const [member] = members;

const templates = `
{{- $old := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ dig "data" "password" (randAlphaNum 16 | b64enc) $old }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  version: {{ toJson .Capabilities.KubeVersion | quote }}
  builtInApis: {{ range sortAlpha .Capabilities.APIVersions }}{{ if not (contains "example" .) }}{{ . }} {{ end }}{{ end }}
  release: {{ toJson .Release | quote }}
  tag: {{ tpl .Values.image . }}
  defaultUid: {{ (lookup "v1" "Namespace" "" "default").metadata.uid }}
  widgets: "{{ len (lookup (print .Values.group "/v1") "Widget" "" "").items }}"
---
apiVersion: {{ .Values.group }}/v1
kind: Widget
metadata: {name: first, namespace: ignored}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}
`;

test('a render equals helm install and helm upgrade on a real cluster, and keeps a password as they do', async () => {
  const [namespace, group] = [uniqueName('chart'), `${uniqueName('chart')}.example.com`];
  const folder = scratchFolder({
    'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
    'values.yaml': `group: ${group}\nimage: 'shop:{{ .Values.tag }}'`,
    'crds/widget.json': stringifyJson(widgetDefinition(group, 'Cluster')),
    'templates/all.yaml': templates,
  });
  const release = { folder, name: 'shop', namespace, valuesFiles: [], set: ['tag=20240101'] };
  const same = { objects: 5, differences: [], isSilent: true };
  expect(await compareWithHelm(release, member)).toMatchObject([
    { operation: 'install', ...same, generated: [`Secret/${namespace}/db data.password`] },
    { operation: 'upgrade', ...same, generated: [] },
  ]);
});
