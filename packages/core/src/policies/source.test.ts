import { describe, expect, test } from 'vitest';
import { parseYaml } from '../manifests/read.ts';
import { describeProblem } from '../validation/schemas.ts';
import { policyProblems } from './selection.ts';
import { hasSource, sourceFor, sourceSpecProblems, sourceSpecSchema, targetFor } from './source.ts';

const spec = (text) => parseYaml(text, 'spec');
function problems(text) {
  const application = {
    apiVersion: 'flotilla.dev/v1alpha1',
    kind: 'Application',
    metadata: { name: 'a' },
    spec: spec(text),
  };
  return policyProblems(sourceSpecSchema, application, sourceSpecProblems).map(({ path, message }) =>
    describeProblem({ path: path.slice(1), message }),
  );
}
const git = 'git: {url: "https://git.example.com/a.git"}';
const chart = 'chart: {url: "https://charts.example.com", name: shop}';

describe('validation', () => {
  test.each([
    '{}',
    `{${git}, namespace: shop, sync: Manual, prune: false, intervalSeconds: 5}`,
    'git: {url: "git@example.com:acme/a.git", ref: ">=1.2 <2", path: ./apps/../shop/}',
    'git: {url: "ssh://git@example.com:2222/a", ref: null}',
    'oci: {url: "oci://localhost:5000/a", ref: 1.4.x, path: .}',
    `helm: {${chart}, values: {script: "echo \${HOME}"}, valuesFrom: [{kind: Secret, name: v}]}`,
    `{${git}, helm: {valuesFiles: [../common.yaml], optionalValuesFiles: ["\${cluster.labels.env}.yaml"]}}`,
    `{${git}, kustomize: {images: [{name: a, newTag: "2"}], patches: [{path: p.yaml, target: {kind: Job}}]}}`,
    `{git: {path: shop}, targets: [{name: a, ${git}}]}`,
  ])('accepts %s', (text) => expect(problems(text)).toEqual([]));

  test.each([
    ['git: {ref: main}', 'git.url: is required'],
    ['git: {url: "ext::sh -c id"}', 'git.url: must look like'],
    ['git: {url: "https://token@example.com/a"}', 'git.url: must hold no login'],
    ['git: {url: "ssh://git:pw@example.com/a"}', 'git.url: must hold no login'],
    ['git: {url: "https://example.com/a", ref: --upload-pack=x}', 'git.ref: must not start with "-"'],
    ['git: {url: "https://example.com/a", ref: 1.10}', 'git.ref: must be a string, but reads as a number'],
    ['git: {url: "https://example.com/a", path: a/../../b}', 'git.path: must not lead out'],
    ['git: {url: "https://example.com/a", path: /etc}', 'git.path: must be a relative path'],
    ['git: {url: "https://example.com/a", branch: main}', 'git.branch: unknown field'],
    [`{${git}, oci: {url: "oci://example.com/a"}}`, 'oci: cannot stand beside git'],
    ['helm: {chart: {url: "https://example.com"}}', 'helm.chart.name: is required'],
    [`helm: {${chart}, valuesFiles: [a.yaml]}`, 'helm.valuesFiles: needs git or oci'],
    [`helm: {${chart}, values: "a: 1"}`, 'helm.values: must be a map'],
    [`{${git}, helm: {valuesFiles: ["\${cluster.nmae}.yaml"]}}`, 'helm.valuesFiles[0]: has an unknown variable'],
    [`{${git}, helm: {valuesFiles: ["https://example.com/v.yaml"]}}`, 'helm.valuesFiles[0]: must be a file'],
    [`{${git}, kustomize: {images: [{name: a}]}}`, 'kustomize.images[0]: needs newName'],
    [`{${git}, kustomize: {patches: [{target: {kind: Job}}]}}`, 'kustomize.patches[0]: needs either patch or path'],
    [`{${git}, intervalSeconds: 0}`, 'intervalSeconds: must be at least 1'],
    ['prune: false', 'prune: has no effect without a source'],
    [`{${git}, targets: []}`, 'targets: needs at least one'],
    [`{${git}, targets: [{name: a, targetCluster: {}}, {name: a}]}`, 'targets[1].name: is that of an earlier'],
    [`{${git}, targets: [{name: a}, {name: b}]}`, 'targets[1]: can get no cluster, since a has no'],
    [`targets: [{name: a, targetCluster: {}, ${git}}, {name: b}]`, 'targets[1]: needs git, oci or helm.chart'],
    [`{${git}, targets: [{name: a, oci: {ref: v1}}]}`, 'targets[0].oci.url: is required'],
    ['{git: {ref: main}, targets: [{name: a, targetCluster: {}}, {name: b}]}', 'git.url: is required'],
  ])('refuses %s', (text, start) => expect(problems(text).map((one) => one.slice(0, start.length))).toEqual([start]));
});

test('a target is merged over the top level', () => {
  const top = spec(`
    namespace: shop
    git: {url: "https://example.com/a", ref: main, path: shop}
    helm:
      chart: {url: "https://example.com", name: shop, version: 1.x}
      valuesFiles: [a.yaml]
      values: {image: {name: web, tag: "1"}, ports: [1, 2], probe: {path: /}, constructor: {a: 1}}
    kustomize: {images: [{name: a, newTag: "1"}]}`);
  const target = spec(`
    name: prod
    sync: Manual
    git: {ref: v1, path: null}
    helm:
      chart: {version: 1.2.0}
      valuesFiles: [b.yaml]
      values: {image: {tag: "2"}, ports: [3], probe: null, constructor: {b: 2}}
    kustomize: {patches: [{path: p.yaml}]}`);
  expect(sourceFor(top, target)).toEqual({
    namespace: 'shop',
    sync: 'Manual',
    git: { url: 'https://example.com/a', ref: 'v1', path: 'shop' },
    helm: {
      chart: { url: 'https://example.com', name: 'shop', version: '1.2.0' },
      valuesFiles: ['b.yaml'],
      values: { image: { name: 'web', tag: '2' }, ports: [3], probe: null, constructor: { a: 1, b: 2 } },
    },
    kustomize: { images: [{ name: 'a', newTag: '1' }], patches: [{ path: 'p.yaml' }] },
  });
  expect(sourceFor(top, { name: 'same', helm: { values: null } })).toEqual(top);
  expect(sourceFor(top)).toEqual(top);
});

test("a target's oci takes the place of the git above it", () => {
  const oci = { url: 'oci://example.com/a' };
  expect(sourceFor(spec(git), { name: 'edge', oci })).toEqual({ oci });
});

test('a cluster takes the first target that fits, or none', () => {
  const { targets } = spec(`
    targets:
      - {name: canary, targetCluster: {clusterNames: [eu]}}
      - {name: prod, targetCluster: {labelSelector: {matchLabels: {env: prod}}, exclude: [old]}}`);
  const chosen = (name, env) => targetFor({ targets }, { metadata: { name, labels: { env } } })?.name;
  expect([chosen('eu', 'prod'), chosen('us', 'prod'), chosen('old', 'prod'), chosen('dev', 'dev')]).toEqual([
    'canary',
    'prod',
    undefined,
    undefined,
  ]);
});

test('an application has a source if any target has one', () => {
  expect([hasSource({}), hasSource(spec(`targets: [{name: a, helm: {${chart}}}]`))]).toEqual([false, true]);
});
