import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { readManifests, stringAt } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { ageKey, encrypt, onlyData } from '../decrypting/sops.fixture.ts';
import { findProgram } from '../programs/programs.fixture.ts';
import { TreeReader } from '../reading/tree-reader.ts';
import { configMap, contextWith, failureOf, linkTo, repositoryUrl, treeWith } from '../reading/trees.fixture.ts';
import { buildKustomization } from './build.ts';
import { Remotes } from './remotes.ts';

/** Builds the folder `app`. */
async function build(files, context = contextWith(), remotes = new Remotes(context)) {
  const reader = new TreeReader(treeWith(files));
  return buildKustomization({ reader, entry: await reader.require('app') }, remotes, context);
}

const valuesOf = (manifests) => manifests.map(({ value }) => value);
const namesOf = (manifests) => manifests.map(({ value }) => value.metadata.name);
const app = (kustomization, files = {}) => ({ 'app/kustomization.yaml': kustomization, ...files });

async function byKustomize(files) {
  const output = execFileSync(await findProgram('kustomize'), ['build', join(treeWith(files).folder, 'app')], {
    stdio: 'pipe',
  });
  return valuesOf(readManifests(output, 'output'));
}

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
        - name: web
          image: web:1
          envFrom: [{configMapRef: {name: settings}}]
`;
const builtIn = (kind, rest) => `{apiVersion: builtin, kind: ${kind}, metadata: {name: a}, ${rest}}`;
const label = (key, value = 'a') =>
  `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {${key}: ${value}}}}`;

const everything = {
  'base/kustomization.yml':
    'resources: [web.yaml]\nconfigMapGenerator: [{name: settings, envs: [a.env], files: [x/b.txt, c=x/b.txt]}]',
  'base/web.yaml': `${configMap('other', 'yes')}---\n${deployment}`,
  'base/a.env': 'A=1\r\nHOME\n',
  'base/x/b.txt': Buffer.from([0xff, 0xfe, 0]),
  'component/Kustomization': `{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, patches: [{patch: '${label('component')}'}]}`,
  'plugins/kustomization.yaml': `resources: [z.yaml]\npatches: [{target: {kind: PatchTransformer}, patch: '[{"op": "add", "path": "/path", "value": "plugin.yaml"}]'}]`,
  'plugins/z.yaml': `apiVersion: builtin
kind: PatchTransformer
metadata: {name: z, annotations: {config.kubernetes.io/local-config: "true"}}
---
${builtIn('LabelTransformer', 'labels: {order: on}, fieldSpecs: [{path: metadata/labels, create: true}]')}`,
  'app/plugin.yaml': label('order'),
  'app/patch.yaml': label('patch'),
  'app/old.yaml': label('old'),
  'app/json.yaml': '- {op: add, path: /spec/replicas, value: 3}',
  'app/replace.yaml': 'source: {kind: Deployment}\ntargets: [{select: {name: other}, fieldPaths: [data.key]}]',
  'app/config.yaml': 'namePrefix: [{path: metadata/name}]',
  'app/kustomization.yaml': `
    bases: [../base/]
    components: [../component]
    NamePrefix: prod-
    namespace: shop
    commonAnnotations: {odd: "\\u2028"}
    configurations: [config.yaml]
    patches: [{path: ./patch.yaml}]
    patchesStrategicMerge: [old.yaml, '${label('inline')}']
    patchesJson6902: [{path: json.yaml, target: {kind: Deployment, name: web}}]
    replacements: [{path: replace.yaml}]
    images: [{name: web, newTag: "2"}]
    generators: ['${builtIn('SecretGenerator', 'files: [patch.yaml]')}']
    transformers: [../plugins, '${builtIn('ValueAddTransformer', 'targets: [{fieldPath: metadata/labels/folder}]')}']`,
};

test('the result is that of kustomize build, and each object names its file and lines', async () => {
  const manifests = await build(everything);
  expect(valuesOf(manifests)).toEqual(await byKustomize(everything));
  expect(
    manifests.map((one) => `${stringAt(one.value, 'kind')} ${one.file}:${one.lineOf(['spec', 'template'])}`),
  ).toEqual([
    'ConfigMap base/web.yaml:1',
    'ConfigMap base/kustomization.yml:2',
    'Secret app/kustomization.yaml:1',
    'Deployment base/web.yaml:13',
  ]);
});

test('origin annotations name the real files', async () => {
  const files = {
    ...everything,
    ...app('resources: [../base]\nnamespace: a\nbuildMetadata: [originAnnotations, transformerAnnotations]'),
  };
  expect(valuesOf(await build(files))).toEqual(await byKustomize(files));
});

test('links and paths may lead anywhere in the repository, and files may be saved as UTF-16 or with CR', async () => {
  const utf16 = (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');
  const files = app(utf16('resources: [link.yaml, ../b.yaml]\nconfigMapGenerator: [{name: c, envs: [c.env]}]\n'), {
    'app/link.yaml': linkTo('../a.yaml'),
    'app/c.env': utf16('key=é\n'),
    'a.yaml': utf16(configMap('a', 'é')),
    'b.yaml': `${configMap('b', 'é')}---\n${configMap('d', 'é')}`.replaceAll('\n', '\r'),
  });
  expect((await build(files)).map(({ value }) => value.data)).toEqual(Array(4).fill({ key: 'é' }));
});

/** Each place where a kustomization names a file. */
const naming = {
  resources: 'resources: [PATH]',
  bases: 'bases: [PATH]',
  'another case': 'Reſources: [PATH]',
  crds: 'crds: [PATH]',
  configurations: 'configurations: [PATH]',
  openapi: 'openapi: {path: PATH}',
  patches: 'patches: [{Path: PATH}]',
  patchesJson6902: 'patchesJson6902: [{path: PATH}]',
  patchesStrategicMerge: 'patchesStrategicMerge: [PATH]',
  replacements: 'replacements: [{path: PATH}]',
  files: 'configMapGenerator: [{name: a, files: [a=PATH]}]',
  envs: 'secretGenerator: [{name: a, envs: [PATH]}]',
  env: 'configMapGenerator: [{name: a, env: PATH}]',
  generators: 'generators: [PATH]',
  transformers: 'transformers: [PATH]',
  validators: 'validators: [PATH]',
};
const namingInPlugins = {
  ConfigMapGenerator: 'files: [PATH]',
  SecretGenerator: 'envs: [PATH]',
  PatchTransformer: 'path: PATH',
  PatchJson6902Transformer: 'path: PATH',
  PatchStrategicMergeTransformer: 'paths: [PATH]',
  ReplacementTransformer: 'replacements: [{path: PATH}]',
  ValueAddTransformer: 'targetFilePath: PATH',
};

describe('a source is not trusted', () => {
  test.each([...Object.entries(naming), ['components', 'components: [PATH]']])(
    '%s cannot lead out',
    async (_, text) => {
      const refusal = (path) => failureOf(build(app(text.replace('PATH', path), { 'app/link': linkTo('../../x') })));
      expect(await refusal('../../x')).toBe(
        'NotAllowed: app/kustomization.yaml:1: The path ../../x leads out of the source.',
      );
      expect(await refusal('/x')).toBe('NotAllowed: app/kustomization.yaml:1: The path /x leads out of the source.');
      expect(await refusal('link')).toBe('NotAllowed: app/link: This link leads out of the source.');
    },
  );

  test.each(Object.entries(naming))('a URL in %s goes to the fetcher', async (_, text) => {
    const url = 'http://127.0.0.1:0/a.yaml';
    expect(await failureOf(build(app(text.replace('PATH', url))))).toBe(
      `NotFound: app/kustomization.yaml:1: ${url} does not exist.`,
    );
  });

  test.each(Object.entries(namingInPlugins))('a built-in %s cannot lead out', async (kind, text) => {
    const files = app('transformers: [plugin.yaml]', { 'app/plugin.yaml': builtIn(kind, text.replace('PATH', '/x')) });
    expect(await failureOf(build(files))).toBe('NotAllowed: app/plugin.yaml:1: The path /x leads out of the source.');
  });

  test('a merge key that a patch adds to a plugin cannot lead out', async () => {
    const patch = JSON.stringify([{ op: 'add', path: '/<<', value: { path: '/x' } }]);
    const files = app('transformers: [../plugin]', {
      'plugin/Kustomization': JSON.stringify({ resources: ['a'], patches: [{ patch, target: { name: 'a' } }] }),
      'plugin/a': builtIn('PatchTransformer', 'target: {}'),
    });
    expect(await failureOf(build(files))).toMatch(/leads out of the source|not allowed as a quoted key/);
  });

  const exec =
    '{apiVersion: example.com/v1, kind: Run, metadata: {name: a, annotations: {config.kubernetes.io/function: "exec: {path: ./run}"}}}';
  test.each([
    ['helmCharts: [{name: a}]', 'helmCharts: is not supported'],
    ['helmChartInflationGenerator: [{chartName: a}]', 'helmChartInflationGenerator: is not supported'],
    [
      `generators: ['${builtIn('HelmChartInflationGenerator', 'name: a')}']`,
      'HelmChartInflationGenerator of builtin is not',
    ],
    [`validators: ['${exec}']`, 'Run of example.com/v1 is not supported'],
  ])('no plugin runs: %s', async (text, cause) => {
    expect(await failureOf(build(app(text)))).toMatch(new RegExp(`^NotAllowed: app/kustomization.yaml:1.*${cause}`));
  });
});

test.each([
  ['an unknown field', app('\nresource: [a.yaml]'), 'app/kustomization.yaml:2: resource: unknown field'],
  ['a missing file', app('resources:\n  - a.yaml'), 'app/kustomization.yaml:2: app/a.yaml does not exist'],
  ['a text for a list', app('resources: a.yaml'), 'app/kustomization.yaml:1: resources: must be a list'],
  ['a number for a path', app('patches: [{path: 1}]'), 'app/kustomization.yaml:1: patches[0].path: must be a string'],
  ['a second document', app('resources: []\n---\nresources: []'), 'app/kustomization.yaml:3: A second document'],
  [
    'two kustomizations',
    app('{}', { 'app/Kustomization': '{}' }),
    'app: This folder has kustomization.yaml and Kustomization',
  ],
  [
    'a base with none',
    app('resources: [b]', { 'app/b/a.yaml': '' }),
    'app/kustomization.yaml:1: app/b has no kustomization',
  ],
  ['a broken resource', app('resources: [a]', { 'app/a': 'a: 1\nb: [' }), 'app/a:2: a bracket'],
  ['a broken patch', app('patches: [{path: a}]', { 'app/a': '- a\n- [' }), 'app/a:2: a bracket'],
  ['a cycle', app('resources: [../b]', { 'b/Kustomization': 'resources: [../app]' }), 'cycle: app -> b -> app'],
  [
    'a patch with no target',
    app('resources: [b]', { 'app/b/Kustomization': 'patches: [{path: a}]', 'app/b/a': label('a') }),
    "app/kustomization.yaml: kustomize: recursed accumulation of path 'app/b': no resource matches strategic merge patch",
  ],
])('%s is named', async (_, files, message) => expect(await failureOf(build(files))).toContain(message));

describe('remote bases', () => {
  const [first, second, release] = ['first.git', 'acme/second', 'acme/tool/install'].map(
    (path) => `https://example.com/${path}`,
  );
  const remotes = {
    [first]: { 'base/kustomization.yaml': `resources: [../a.yaml, "${second}/?ref=main"]`, 'a.yaml': configMap('a') },
    [second]: { 'kustomization.yaml': 'resources: [b.yaml]', 'b.yaml': configMap('b') },
    [`${second}/?ref=main`]: { page: '<html></html>' },
    [release]: { download: configMap('c') },
  };

  test('come through the fetcher, nested ones and files too, and the result says which were used', async () => {
    const context = contextWith({ remotes });
    const fetched = new Remotes(context);
    const manifests = await build(app(`resources: ["${first}//base?ref=v1", ${release}]`), context, fetched);
    expect(manifests.map(({ file }) => file)).toEqual([`${first}@v1//a.yaml`, `${second}@main//b.yaml`, release]);
    expect(fetched.used).toEqual([
      { reference: { type: 'git', url: first, ref: 'v1' }, revision: `revision of ${first}` },
      { reference: { type: 'git', url: second, ref: 'main' }, revision: `revision of ${second}` },
      { reference: { type: 'file', url: release }, revision: `revision of ${release}` },
    ]);
  });

  test('are fetched once, however often they are used', async () => {
    const context = contextWith({ remotes: { [first]: remotes[second] } });
    const overlays = Object.fromEntries(
      ['x', 'y'].map((name) => [`app/${name}/Kustomization`, `{resources: [${first}], namePrefix: ${name}}`]),
    );
    expect(
      namesOf(
        await build(
          app('resources: [x, "y"]', { ...overlays, 'app/y/Kustomization': `{resources: [${first}], namePrefix: z}` }),
          context,
        ),
      ),
    ).toEqual(['xb', 'zb']);
    expect(context.asked).toHaveLength(1);
  });

  test.each([
    [`resources: [${first}]`, 'The bases form a cycle'],
    ['resources: [../app]', 'The path ../app leads out'],
    [`resources: [${first}//../app]`, 'The path ../app leads out'],
    ['resources: [file:///srv/other.git]', 'Only a file:// source may have a file:// base'],
  ])('are held to the same rules: %s', async (text, cause) => {
    const context = contextWith({ remotes: { [first]: { Kustomization: text } } });
    expect(await failureOf(build(app(`resources: [${first}]`), context))).toContain(
      `${first}//Kustomization:1: ${cause}`,
    );
  });
});

describe('encrypted files', () => {
  const secret = (key) => `apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  ${key}: hunter2\n`;
  const plain = {
    'app/db.yaml': secret('resource'),
    'app/patch.yaml': secret('patch'),
    'app/a.env': 'KEY=hunter2\n',
    'app/b.json': '{\n\t"key": "hunter2"\n}\n',
    'app/c.pem': 'hunter2\n',
  };
  const formats = { yaml: 'yaml', env: 'dotenv', json: 'json', pem: 'binary' };
  const encrypted = Object.fromEntries(
    Object.entries(plain).map(([name, text]) => [
      name,
      encrypt(text, formats[name.split('.')[1]], name === 'app/db.yaml' ? onlyData : []),
    ]),
  );
  const usingAll = `
    resources: [db.yaml]
    patches: [{path: patch.yaml}]
    secretGenerator: [{name: made, envs: [a.env], files: [b.json, c.pem]}]`;
  const copying = (options) => `
    resources: [db.yaml, copy.yaml]
    replacements: [{source: {kind: Secret, fieldPath: stringData.resource, options: ${options}}, targets: [{select: {name: copy}, fieldPaths: [data.key]}]}]`;
  const files = { ...encrypted, 'app/copy.yaml': configMap('copy') };
  const withKey = (options) =>
    contextWith({ ageKeys: (url) => (url === repositoryUrl ? [ageKey.text] : []), ...options });

  test('give what their plaintext gives, hashes in names included', async () => {
    expect(valuesOf(await build(app(usingAll, files), withKey()))).toEqual(await byKustomize(app(usingAll, plain)));
  });

  test('cannot be copied into a diff', async () => {
    const [copy] = await build(app(copying('{}'), files), withKey({ redact: true }));
    expect(copy.value.data).toEqual({ key: 'redacted' });
  });

  test('do not show in an error', async () => {
    const failure = await failureOf(build(app(copying('{delimiter: t, index: 9}'), files), withKey()));
    expect(failure).toMatch(/^RenderFailed: .* is out of bounds$/);
    const notText = { 'app/a.env': encrypt(Buffer.from('A=hunter2\xff', 'latin1'), 'binary') };
    expect(await failureOf(build(app('secretGenerator: [{name: a, envs: [a.env]}]', notText), withKey()))).toMatch(
      'kustomize fails on a value in app/a.env. Its message is withheld',
    );
  });

  test("of a remote base need that base's key", async () => {
    const url = 'https://example.com/other.git';
    const context = withKey({ remotes: { [url]: { Kustomization: 'resources: [db]', db: encrypted['app/db.yaml'] } } });
    expect(await failureOf(build(app(`resources: [${url}]`), context))).toContain(`there is no age key for ${url}`);
  });
});

test.each([
  'secretGenerator: [{name: a, literals: [a=hunter2, hunter2]}]',
  'patches: [{patch: "password: hunter2"}]',
  'patches: [{patch: "[{op: add, path: /a, value: hunter2}]"}]',
  'patchesStrategicMerge: ["{password: hunter2}"]',
  'resources: [secret.yaml]\ncommonAnnotations: {a: "\\x7f"}',
  'resources: [secret.yaml]\nlabels: [{pairs: {a: b}, fields: [{path: stringData/a/b/c, create: true}]}]',
])('an error does not repeat a value that was never encrypted: %s', async (text) => {
  const files = app(text, {
    'app/secret.yaml': '{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hunter2}}',
  });
  const failure = await failureOf(build(files));
  expect(failure).toMatch(/^RenderFailed: app\/kustomization.yaml: kustomize: \w/);
  expect(failure).not.toContain('hunter2');
});
