import { expect, test } from 'vitest';
import { Simulation } from '../planning/simulation.fixture.ts';
import { applyObjects } from './apply.ts';

const object = (kind, name, rest, labels?) => ({
  apiVersion: kind === 'Deployment' ? 'apps/v1' : 'v1',
  kind,
  metadata: { name, namespace: 'shop', labels },
  ...rest,
});
const map = (name, labels?, data = { database: 'staging' }) => object('ConfigMap', name, { data }, labels);
const secret = (name) => object('Secret', name, { stringData: { password: name } });
const web = (config, name = 'web') =>
  object('Deployment', name, {
    spec: {
      template: {
        spec: { containers: [{ name: 'app', image: 'web', envFrom: [{ configMapRef: { name: config } }] }] },
      },
    },
  });
const byName = ({ apiVersion, kind, metadata }) => ({ apiVersion, kind, name: metadata.name });
const byLabel = { apiVersion: 'v1', kind: 'ConfigMap', labelSelector: { matchLabels: { role: 'db' } } };
const override = (resourceSelectors, name = 'prod') => ({
  apiVersion: 'policy.karmada.io/v1alpha1',
  kind: 'OverridePolicy',
  metadata: { name, namespace: 'shop' },
  spec: {
    resourceSelectors,
    overrideRules: [{ overriders: { labelsOverrider: [{ operator: 'add', value: { a: 'b' } }] } }],
  },
});
const naming = (...objects) => override(objects.map(byName));

const [old, next] = [map('db-5k8f2g7h9m'), map('db-b4t6c9d2hk')];
const [db, role, other] = [map('db'), { role: 'db' }, map('flags', undefined, { dark: 'on' })];
const [plain, pruning, noApp] = [{ app: 'shop' }, { app: 'shop', prune: true }, {}];

const priorityClass = (name) => ({
  apiVersion: 'scheduling.k8s.io/v1',
  kind: 'PriorityClass',
  metadata: { name },
  value: 1,
});
const forLow = { ...naming(priorityClass('low')), kind: 'ClusterOverridePolicy', metadata: { name: 'prod' } };
const prioritized = (priorityClassName) =>
  object('Deployment', 'web', { spec: { template: { spec: { priorityClassName } } } });

function applyBoth(first, second, options, redacted = false) {
  const hub = new Simulation();
  let result;
  hub.commit((transaction) => applyObjects(transaction, first, { app: options.app }));
  hub.commit((transaction) => (result = applyObjects({ ...transaction, redacted }, second, options)));
  return result;
}

test.each([
  ['a new hash, with pruning', [old, naming(old)], [next, naming(old)], pruning],
  ['a new hash, without', [old, naming(old)], [next], plain],
  ['a new hash, with no application', [old, naming(old)], [next], noApp],
  ["a Secret's new hash", [secret('db-abc123'), naming(secret('db-abc123'))], [secret('db-def456')], plain],
  ['a rename, with pruning', [db, naming(db)], [map('database'), naming(db)], pruning],
  ['a rename in the whole application', [db, other, naming(db)], [map('database'), other], plain],
  ['a rename that a workload follows', [db, web('db'), naming(db)], [other, web('flags')], noApp],
  ['a switch to what was there', [db, other, web('db'), naming(db)], [web('flags')], plain],
  ["a workload's rename", [web('db'), naming(web('db'))], [web('db', 'shop'), naming(web('db'))], pruning],
  ['a lost label', [map('db', role), override([byLabel])], [db], plain],
  ['a new hash that lacks the label', [map(old.metadata.name, role), override([byLabel])], [next], plain],
  ['one selector of several', [old, other, naming(other, old)], [next, other, naming(other, old)], pruning],
  ['a change to other selectors alone', [old, other, naming(old)], [next, other, naming(other, old)], pruning],
  ['a new override for everything', [old, naming(old)], [next, override(undefined, 'all')], plain],
  [
    'two overrides, of which one follows',
    [old, naming(old), override([byName(old)], 'eu')],
    [next, naming(next)],
    plain,
  ],
  [
    'two renames, of which one has its override follow',
    [web('a', 'ui'), web('b', 'api'), naming(web('a', 'ui')), override([byName(web('b', 'api'))], 'api')],
    [web('a', 'ui2'), web('b', 'api2'), naming(web('a', 'ui')), override([byName(web('b', 'api2'))], 'api')],
    pruning,
  ],
])('refused: %s', (_, first, second, options) => {
  expect(() => applyBoth(first, second, options)).toThrow(/an override would be lost:\n {2}OverridePolicy\/shop\//);
  expect(applyBoth(first, second, { ...options, allowLostOverrides: true }).warnings).toContainEqual(
    expect.stringContaining('would go out without the override'),
  );
});

test.each([
  ['the override follows', [old, naming(old)], [next, naming(next)], plain],
  ['the override names both', [old, naming(old)], [next, naming(old, next)], pruning],
  ['the override is pruned', [old, naming(old)], [next], pruning],
  ['another override takes over', [old, naming(old)], [next, override([byName(next)], 'new')], plain],
  ['the label goes along', [map(old.metadata.name, role), override([byLabel])], [map(next.metadata.name, role)], plain],
  ['no successor', [db, other, naming(db)], [other, naming(db)], pruning],
  ['something unlike is added', [db, naming(db)], [other, naming(db)], pruning],
  ['everything is pruned', [db, naming(db)], [], { ...pruning, allowEmpty: true }],
  ['it never selected anything', [old, naming(db)], [next, naming(db)], pruning],
  ['one file is added', [map('shard-1'), naming(map('shard-1'))], [map('shard-2')], plain],
  ['both are applied', [old, naming(old)], [old, next], plain],
  ['another workload still uses it', [db, web('db'), web('db', 'api'), naming(db)], [other, web('flags')], plain],
  [
    'another keeps the label',
    [map('a', role), map('b', role), override([byLabel])],
    [map('a'), map('b', { ...role, x: 'y' })],
    plain,
  ],
  ['a label that it does not need', [map('db', role), naming(db)], [db], plain],
  ['a version is no hash', [db, naming(db)], [map('db-v1beta1')], plain],
  ['a numbered site is no hash', [map('db-dc001'), naming(map('db-dc001'))], [map('db-dc002')], plain],
  [
    'a workload takes another class',
    [priorityClass('low'), priorityClass('high'), prioritized('low'), forLow],
    [prioritized('high')],
    noApp,
  ],
])('stored: %s', (_, first, second, options) => {
  expect(applyBoth(first, second, options).warnings.join()).not.toContain('without the override');
});

test('a caller who may not see Secrets is judged by the selectors that it gave', () => {
  const [was, is] = [secret('db-5k8f2g7h9m'), secret('db-b4t6c9d2hk')];
  const forProd = (one) => {
    const plaintext = [{ path: '/data/password', operator: 'replace', value: 'cHJvZA==' }];
    return { ...naming(one), spec: { ...naming(one).spec, overrideRules: [{ overriders: { plaintext } }] } };
  };
  const plan = (selected) => applyBoth([was, forProd(was)], [is, forProd(selected)], pruning, true);
  expect(plan(is).warnings).toContainEqual(expect.stringContaining('the rules given here are not tried'));
  expect(() => plan(was)).toThrow('an override would be lost');
});
