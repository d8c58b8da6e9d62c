import { keyOf, limits, refOf, withStringDataEncoded } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { templatesSelectedBy } from '../claiming/selection.ts';
import { template, World } from '../world.fixture.ts';
import { override } from './override.ts';
import { overridesFor } from './select.ts';

const odd = 'a/b "$&" ${cluster.name}';
const cluster = {
  metadata: { name: 'edge', labels: { 'example.com/tier': 'gold', size: '3' }, annotations: { odd } },
  spec: { region: 'eu' },
};

const policy = (spec, metadata = {}) => ({
  apiVersion: 'policy.karmada.io/v1alpha1',
  kind: 'namespace' in metadata && !metadata.namespace ? 'ClusterOverridePolicy' : 'OverridePolicy',
  metadata: { name: 'o', namespace: 'shop', annotations: { 'flotilla.dev/variables': 'true' }, ...metadata },
  spec,
});

/** The overridden manifest, or the reason why there is none. */
function run(manifest, overriders, metadata) {
  const untouched = structuredClone(manifest);
  const result = override(manifest, [policy({ overrideRules: [{ overriders }] }, metadata)], cluster);
  expect(manifest).toEqual(untouched);
  return result.manifest ?? result.reason;
}

const patch = (operator, path, value) => ({ plaintext: [{ operator, path, value }] });
const having = (fields) => ({ ...template(), ...fields });
const workload = (container, kind = 'Deployment') => {
  const spec = { initContainers: [{ name: 'app', image: 'init' }], containers: [{ name: 'app', ...container }] };
  return having({ apiVersion: 'apps/v1', kind, spec: { template: { spec } } });
};
const containerOf = (manifest) => manifest.spec.template.spec.containers[0];

test('policies apply cluster-wide first, then the less precise first, then by name', () => {
  const selecting = (selector) => ({ resourceSelectors: [{ apiVersion: 'v1', kind: 'ConfigMap', ...selector }] });
  const inOrder = [
    policy({}, { name: 'z', namespace: undefined }),
    policy(selecting({ name: 'web' }), { name: 'y', namespace: undefined }),
    policy(selecting(), { name: 'c' }),
    policy({ resourceSelectors: [] }, { name: 'd' }),
    policy(selecting({ labelSelector: {} }), { name: 'b' }),
    policy(selecting({ name: 'web' }), { name: 'a' }),
  ];
  const others = [policy({}, { namespace: 'other' }), policy(selecting({ name: 'other' }))];
  const world = new World().store(template());
  for (const each of [...inOrder.toReversed(), ...others]) world.store(each);

  expect(overridesFor(world.draft, template())).toEqual(inOrder);
  for (const each of inOrder) expect(templatesSelectedBy(world.draft, each)).toEqual([keyOf(refOf(template()))]);
  for (const each of others) expect(templatesSelectedBy(world.draft, each)).toEqual([]);
});

test('each rule that targets the cluster is a step, in the deprecated form too', () => {
  const manifest = template();
  const elsewhere = { targetCluster: { exclude: ['edge'] }, overriders: patch('remove', '/absent') };
  expect(override(manifest, [policy(elsewhere)], cluster).manifest).toBe(manifest);

  const rules = policy({ overrideRules: [elsewhere, { overriders: patch('add', '/a', 1) }] });
  expect(override(manifest, [rules, policy({ overriders: patch('replace', '/a', 2) })], cluster).steps).toMatchObject([
    { rule: 1, before: manifest, after: { a: 1 } },
    { rule: 0, before: { a: 1 }, after: { a: 2 } },
  ]);
});

describe('plaintext', () => {
  test.each([
    ['add', '/list/-', [1, 2, 9]],
    ['add', '/list/0', [9, 1, 2]],
    ['add', '/list/2', [1, 2, 9]],
    ['add', '/list/-1', [1, 2, 9]],
    ['replace', '/list/-1', [1, 9]],
    ['remove', '/list/0', [2]],
    ['add', '/list', 9],
  ])('%s %s', (operator, path, list) => {
    expect(run(having({ list: [1, 2] }), patch(operator, path, 9)).list).toEqual(list);
  });

  test.each([
    ['replace', '/data/absent', 'x', 'plaintext[0] cannot replace /data/absent: it does not exist'],
    ['remove', '/data/constructor', 'x', 'it does not exist'],
    ['add', '/absent/a', 'x', '/absent does not exist'],
    ['add', '/data/key/a', 'x', '/data/key is no map or list'],
    ['add', '/list/2', 'x', '/list/2 does not exist'],
    ['add', '/__proto__/polluted', 'x', '/__proto__ does not exist'],
    ['add', 'data/a', 'x', 'must start with "/"'],
    ['replace', '/metadata/name', 'x', "change the object's name"],
    ['remove', '/metadata/namespace', 'x', "change the object's namespace"],
    ['replace', '/apiVersion', 'apps/v1', "change the object's group"],
    ['replace', '/kind', 'Secret', "change the object's kind"],
    ['add', '/metadata/uid', 'x', 'only a server assigns'],
    ['add', '/metadata/labels/a', 'hunter2!', 'metadata.labels.a: must be'],
    ['add', '/data/port', 80, 'data.port: must be a string'],
    ['replace', '', 'hunter2', 'the result is invalid'],
  ])('%s %s fails', (operator, path, value, cause) => {
    const reason = run(having({ data: { key: 'hunter2' }, list: [1] }), patch(operator, path, value));
    expect(reason).toContain('OverridePolicy/shop/o fails at spec.overrideRules[0]: ');
    expect(reason).toContain(cause);
    expect(reason).not.toContain('hunter2');
  });

  test('fails past the size limit', () => {
    expect(run(template(), patch('add', '/a', 'x'.repeat(limits.objectBytes)))).toContain('3 MiB');
  });

  test('keeps 64-bit integers and odd keys', () => {
    const { spec } = run(having({ spec: { id: 2n ** 63n - 1n } }), patch('add', '/spec/__proto__', { n: 2n ** 60n }));
    expect(Object.entries(spec)).toEqual([
      ['id', 2n ** 63n - 1n],
      ['__proto__', { n: 2n ** 60n }],
    ]);
  });

  test('finds what an API server would have filled in', () => {
    const limit = patch('add', '/spec/template/spec/containers/0/resources/limits', { cpu: 1 });
    expect(containerOf(run(workload(), limit)).resources).toEqual({ limits: { cpu: 1 } });
    expect(run(workload(), patch('replace', '/spec/replicas', 3)).spec.replicas).toBe(3);
    expect(run(template(), patch('add', '/metadata/annotations/a~1b', 'c')).metadata.annotations).toEqual({
      'a/b': 'c',
    });
  });

  test("finds a Secret's stringData under that name, and under data", () => {
    const secret = having({ kind: 'Secret', stringData: { a: '1', b: '1', c: '1' } });
    const plaintext = [
      { operator: 'replace', path: '/data/a', value: btoa('2') },
      { operator: 'remove', path: '/data/b' },
      { operator: 'replace', path: '/stringData/c', value: '3' },
    ];
    expect(withStringDataEncoded(run(secret, { plaintext })).data).toEqual({ a: btoa('2'), c: btoa('3') });
  });
});

describe('containers', () => {
  const digest = `sha256:${'ab'.repeat(32)}`;
  const image = (component, operator, value, more) => ({ imageOverrider: [{ component, operator, value, ...more }] });

  test.each([
    ['team/app:1', 'Registry', 'replace', 'r.example', 'r.example/team/app:1'],
    ['localhost/app', 'Registry', 'add', ':5000', 'localhost:5000/app'],
    ['host:5000/team/app:1', 'Registry', 'remove', '', 'team/app:1'],
    ['my.app:1', 'Registry', 'replace', 'r.example', 'r.example/my.app:1'],
    [`app@${digest}`, 'Registry', 'replace', 'r.example', `r.example/app@${digest}`],
    [`app:1@${digest}`, 'Registry', 'replace', 'r.example', `r.example/app:1@${digest}`],
    [`app:1@${digest}`, 'Repository', 'replace', 'mirror/app', `mirror/app:1@${digest}`],
    [`app:1@${digest}`, 'Tag', 'replace', '1', `app:1@${digest}`],
    [`app:1@${digest}`, 'Tag', 'replace', '2', 'app:2'],
    ['r.example/team/app:1', 'Repository', 'replace', 'b', 'r.example/b:1'],
    ['r.example:5000/app', 'Tag', 'replace', '2', 'r.example:5000/app:2'],
    [`app@${digest}`, 'Tag', 'replace', '2', 'app:2'],
    ['app:1', 'Tag', 'replace', digest, `app@${digest}`],
    ['app:1', 'Tag', 'add', '-arm', 'app:1-arm'],
    ['app', 'Tag', 'add', '-arm', 'app'],
    ['app:1', 'Tag', 'remove', '', 'app'],
  ])('%s with %s %s %s', (given, component, operator, value, wanted) => {
    const result = run(workload({ image: given }), image(component, operator, value));
    expect(result).toEqual(workload({ image: wanted }));
  });

  test('a bad image, tag or predicate fails', () => {
    expect(run(workload({ image: 'a b' }), image('Tag', 'remove'))).toContain('as an image');
    expect(run(workload({ image: 'a' }), image('Tag', 'replace', 'a b'))).toContain('neither a tag nor a digest');
    expect(run(template(), image('Tag', 'remove', '', { predicate: { path: '/a' } }))).toContain('no string at /a');
  });

  test('another kind is reached only by a predicate', () => {
    const custom = workload({ image: 'app' }, 'Rollout');
    expect(run(custom, image('Tag', 'replace', '2'))).toBe(custom);
    const predicate = { path: '/spec/template/spec/containers/0/image' };
    expect(containerOf(run(custom, image('Tag', 'replace', '2', { predicate }))).image).toBe('app:2');
  });

  test('command and args change in the named container, before plaintext', () => {
    const result = run(workload({ args: ['-v', '-q', '-v'] }), {
      ...patch('add', '/spec/template/spec/containers/0/command/0', 'env'),
      commandOverrider: [{ containerName: 'app', operator: 'add', value: ['run', '${cluster.name}'] }],
      argsOverrider: [
        { containerName: 'app', operator: 'remove', value: ['-v'] },
        { containerName: 'other', operator: 'add', value: ['-x'] },
      ],
    });
    expect(result).toEqual(workload({ command: ['env', 'run', 'edge'], args: ['-q'] }));
  });
});

test.each([
  ['add', { a: 'new', b: 'old', constructor: 'new' }],
  ['replace', { a: 'new', b: 'old' }],
  ['remove', { b: 'old' }],
])('labels: %s', (operator, labels) => {
  const labelsOverrider = [{ operator, value: { a: 'new', constructor: 'new' } }];
  expect(run(template('web', { a: 'old', b: 'old' }), { labelsOverrider }).metadata.labels).toEqual(labels);
});

describe('an embedded document', () => {
  const edit = (format, text, value) => {
    const fieldOverrider = [{ fieldPath: '/data/file', [format]: [{ subPath: '/a', operator: 'replace', value }] }];
    const result = run(having({ data: { file: text } }), { fieldOverrider });
    return result.data?.file ?? result;
  };

  test('in JSON keeps its order and its numbers', () => {
    const text = '{"z": [1.0, -2e3, 9223372036854775807, "1 \\" 2\\\\", 3], "a": 1}';
    expect(edit('json', text, '<b>')).toBe(
      '{"z":[1.0,-2e3,9223372036854775807,"1 \\" 2\\\\",3],"a":"\\u003cb\\u003e"}',
    );
  });

  test('in YAML is laid out as by Karmada', () => {
    expect(edit('yaml', 'z: [9223372036854775807]\na: 1', '${cluster.labels.size}')).toBe(
      'a: "3"\nz:\n- 9223372036854775807\n',
    );
  });

  test.each([
    ['json', '{"a": hunter2}'],
    ['yaml', 'a: *hunter2'],
    ['yaml', 'a: 1\n---\nb: hunter2'],
  ])('that is not one %s document fails, unquoted', (format, text) => {
    expect(edit(format, text, 1)).toMatch(/cannot read \/data\/file as (JSON|one YAML document)$/);
  });
});

describe('variables', () => {
  test('are filled in at any depth, once, and stay text', () => {
    const value = { a: ['${cluster.region}-${cluster.labels.example.com/tier}', '${cluster.labels.size}', '$${x}', 1] };
    expect(run(template(), patch('add', '/spec', value)).spec).toEqual({ a: ['eu-gold', '3', '${x}', 1] });
    expect(run(template(), patch('add', '/${cluster.annotations.odd}', '${cluster.annotations.odd}'))[odd]).toBe(odd);
  });

  test.each(['${cluster.provider}', '${cluster.labels.constructor}'])('%s fails if it is missing', (variable) => {
    expect(run(template(), patch('add', '/a', variable))).toContain(`needs ${variable}, which edge lacks`);
  });

  test('are plain text without the annotation', () => {
    const text = '${cluster.name} $${';
    expect(run(template(), patch('add', '/a', text), { annotations: {} }).a).toBe(text);
  });
});
