import { builtInKinds, kinds, pathOf, stringifyJson } from '@flotilla/core';
import { findProgram } from '../programs/programs.fixture.ts';
import { TreeReader } from '../reading/tree-reader.ts';
import { contextWith, treeWith } from '../reading/trees.fixture.ts';
import { pack } from './loading/archive.ts';
import { openChart } from './open-chart.ts';

export const never = new AbortController().signal;

export const chartYaml = (name, more = {}) => stringifyJson({ apiVersion: 'v2', name, version: '1.0.0', ...more });

/** A template of a ConfigMap. Each value of `data` is a pipeline. */
export const printing = (data, name = 'out') =>
  [
    `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata:`,
    ...Object.entries(data).map(([key, pipeline]) => `  ${key}: {{ ${String(pipeline)} | toString | quote }}`),
  ].join('\n');

export const packed = (files) => pack(new Map(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)])));

export const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, content]) => [`${folder}/${name}`, content]));

export const widgetCrd = (group, scope = 'Namespaced') =>
  stringifyJson({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: { group, scope, names: { kind: 'Widget', plural: 'widgets' }, versions: [{ name: 'v1', served: true }] },
  });

export const widgetKind = (group, namespaced = true) => ({
  ...kinds.configMap,
  group,
  kind: 'Widget',
  plural: 'widgets',
  namespaced,
});

/** A simulated cluster that holds these objects, by their paths. `lookups` lists the paths that charts have asked for. */
export function cluster(name = 'one', { labels, annotations, groups = [], objects = {}, ...more } = {}) {
  const lookups = [];
  return {
    object: { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', metadata: { name, labels, annotations } },
    version: 'v1.34.1',
    kinds: groups.length === 0 ? builtInKinds : [...builtInKinds, ...groups.map((group) => widgetKind(group))],
    lookups,
    async read(read) {
      if (read.labelSelector) return { items: [] };
      lookups.push(pathOf(read.kind, read));
      return objects[pathOf(read.kind, read)];
    },
    ...more,
  };
}

/** Opens the chart at `path` of a repository with these files and links. `runs()` counts the runs of Helm. */
export async function open(entries, { path = '.', helm = {}, valuesFrom, ...context } = {}) {
  const reader = new TreeReader(treeWith(entries));
  const files = { reader, folder: await reader.require(path) };
  let runs = 0;
  const counting = (name) => ((runs += Number(name === 'helm')), findProgram(name));
  const source = { application: 'shop', namespace: 'store', helm, valuesFrom, files };
  const chart = await openChart(source, contextWith({ findProgram: counting, ...context }));
  return { ...chart, runs: () => runs, render: (target = cluster(), signal = never) => chart.render(target, signal) };
}

/** A chart of one template that prints `data`. */
export const openPrinting = (data, files = {}, options = {}) =>
  open({ 'Chart.yaml': chartYaml('shop'), 'templates/out.yaml': printing(data), ...files }, options);

export const dataOf = ({ manifests }, name = 'out') =>
  manifests.find(({ value }) => value.metadata.name === name)?.value.data;

export const namesOf = (manifests) => manifests.map(({ value }) => value.metadata.name).sort();
