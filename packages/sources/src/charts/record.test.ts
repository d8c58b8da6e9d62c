import { describe, expect, it } from 'vitest';
import { chartYaml, cluster, never, open, openPrinting, printing, under, widgetCrd } from './charts.fixture.ts';

const stored = ({ record }) => JSON.parse(JSON.stringify(record));

it('a render stays current until something changes that it has read', async () => {
  const template = printing({
    password: 'randAlphaNum 16',
    isNew: 'semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version',
    apis: 'list (.Capabilities.APIVersions.Has "asked.io/v1") (.Capabilities.APIVersions.Has "own.io/v1/Widget")',
    all: 'len .Capabilities.APIVersions',
    config: '(.Files.Glob "config/*.ini").AsConfig',
    revision: '.Release.Revision',
  });
  const original = {
    'Chart.yaml': chartYaml('shop'),
    '.helmignore': '*.bak',
    'templates/out.yaml': template,
    'templates/crd.yaml': widgetCrd('own.io'),
    'config/a.ini': 'a',
    'clusters/one.yaml': 'a: 1\nb: 2',
  };
  const helm = { optionalValuesFiles: ['clusters/${cluster.name}.yaml'], values: { env: '${cluster.labels.env}' } };
  const openWith = (files, more) =>
    open({ ...under('shop', original), ...files }, { path: 'shop', helm: { ...helm, ...more } });
  const target = (more) => cluster('one', { labels: { env: 'prod' }, ...more });
  const previous = stored(await (await openWith()).render(target()));

  const changes = {
    nothing: {},
    'another folder': { files: { 'other/a.yaml': 'a: 1' } },
    "the chart's README": { files: { 'shop/README.md': 'Hello' } },
    'an ignored file': { files: { 'shop/templates/old.bak': 'a: 1' } },
    "another cluster's values": { files: { 'shop/clusters/two.yaml': 'a: 2' } },
    'how values are written': { files: { 'shop/clusters/one.yaml': '\uFEFFb: 2\r\na: 1 # one\r\n' } },
    'an unrelated CRD': { cluster: { groups: ['other.io'] } },
    'its own CRD': { cluster: { groups: ['own.io'] } },
    'the patch version': { cluster: { version: 'v1.34.9' } },
    'an unused label': { cluster: { labels: { env: 'prod', team: 'a' } } },
    'a template': { isInput: true, files: { 'shop/templates/out.yaml': `${template}\n` } },
    "the chart's values": { isInput: true, files: { 'shop/values.yaml': 'c: 1' } },
    'a new subchart': { isInput: true, files: { 'shop/charts/a/Chart.yaml': chartYaml('a') } },
    'a file that it reads': { isInput: true, files: { 'shop/config/b.ini': 'b' } },
    "this cluster's values": { isInput: true, files: { 'shop/clusters/one.yaml': 'a: 3\nb: 2' } },
    'the name of the release': { isInput: true, helm: { releaseName: 'other' } },
    'a label in the values': { isInput: true, cluster: { labels: { env: 'test' } } },
    'an API that it asks for': { isInput: true, cluster: { groups: ['asked.io'] } },
    'the minor version': { isInput: true, cluster: { version: 'v1.35.0' } },
  };
  for (const [name, change] of Object.entries(changes)) {
    const chart = await openWith(change.files, change.helm);
    expect(await chart.isCurrent(target({ previous, ...change.cluster })), name).toBe(!change.isInput);
    expect(chart.runs()).toBe(0);
  }
});

it('a chart that reads no version is current on any, and on no cluster that has had no render', async () => {
  const chart = await openPrinting({ password: 'randAlphaNum 16' });
  const previous = stored(await chart.render());
  expect(await chart.isCurrent(cluster('one', { previous, version: 'v1.35.0' }))).toBe(true);
  expect(await chart.isCurrent(cluster())).toBe(false);
});

it('a chart that goes through all APIs and generates nothing follows every one but its own', async () => {
  const chart = await openPrinting({ all: 'len .Capabilities.APIVersions' }, { 'crds/w.yaml': widgetCrd('own.io') });
  const previous = stored(await chart.render());
  expect(await chart.isCurrent(cluster('one', { previous, groups: ['own.io'] }))).toBe(true);
  expect(await chart.isCurrent(cluster('one', { previous, groups: ['other.io'] }))).toBe(false);
});

describe('lookups', () => {
  const path = (name) => `/api/v1/namespaces/store/configmaps/${name}`;
  const configMap = (data, more) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'x' }, data, ...more });

  it("change only with the content of others' objects", async () => {
    const chart = await openPrinting({
      own: 'lookup "v1" "ConfigMap" "store" "out"',
      foreign: 'lookup "v1" "ConfigMap" "store" "foreign"',
      namespace: 'lookup "v1" "Namespace" "" "store"',
    });
    const before = { [path('foreign')]: configMap({ a: '1' }) };
    const previous = stored(await chart.render(cluster('one', { objects: before })));
    const changedBy = (objects) =>
      chart.lookupsChanged(cluster('one', { previous, objects: { ...before, ...objects } }), never);

    expect(await changedBy({ [path('out')]: configMap({}), '/api/v1/namespaces/store': {} })).toBe(false);
    const touched = configMap({ a: '1' }, { metadata: { name: 'x', resourceVersion: '2' }, status: { b: 1 } });
    expect(await changedBy({ [path('foreign')]: touched })).toBe(false);
    expect(await changedBy({ [path('foreign')]: configMap({ a: '2' }) })).toBe(true);
    expect(await changedBy({ [path('foreign')]: undefined })).toBe(true);
  });

  it.each([
    ['1', true],
    ['randAlphaNum 8', false],
  ])('of what was absent count only if no password is at stake: %s', async (other, counts) => {
    const chart = await openPrinting({ later: 'lookup "v1" "ConfigMap" "store" "later"', other });
    const target = cluster('one', {
      previous: stored(await chart.render()),
      objects: { [path('later')]: configMap({}) },
    });
    expect(await chart.lookupsChanged(target, never)).toBe(counts);
  });
});
