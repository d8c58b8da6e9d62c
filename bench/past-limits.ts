/** Requests that pass a limit, in the shapes that cost most to refuse. `test/limits.test.ts` sends them too. */
import { limits } from '@flotilla/core';

export interface BadRequest {
  what: string;
  method: 'POST' | 'PUT' | 'PATCH';
  path: string;
  type: string;
  body: () => string;
  refusal: RegExp;
}

const MiB = 2 ** 20;
const [json, yaml] = ['application/json', 'application/yaml'];
const configMaps = '/api/v1/namespaces/shop/configmaps';

/** The name comes last, as kubectl writes it. */
const object = (data: string) => `{"apiVersion":"v1","data":${data},"kind":"ConfigMap","metadata":{"name":"small"}}`;
const emptyMaps = (bytes: number) => `[${'{},'.repeat(bytes / 3)}{}]`;
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const repeated = (line: string, times: number) => `${line}\n`.repeat(times);
const aliases = () =>
  `a0: &a0 x\n${Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`).join('')}`;
const names = (bytes: number) => () => `{"objects":${emptyMaps(bytes)}}`;
const denseObjects = () => repeated(object(emptyMaps(2.9 * MiB)), 10);
const tooManyObjects = () => repeated(object('{}'), limits.applyObjects + 1);
const tooDeep = () => object(nested(MiB));

const policy = (name: string, spec: string) =>
  `{"apiVersion":"flotilla.dev/v1alpha1","kind":"ApplyPolicy","metadata":{"namespace":"shop","name":"${name}"},"spec":${spec}}`;
const manySelectors = () => policy('many', `{"resourceSelectors":${emptyMaps(2.9 * MiB)}}`);

function endlessExpressions(): string {
  const jqPathExpressions = Array.from({ length: 200 }, (_, n) => `.a[last(range(1e12 + ${n}))]`);
  const resourceSelectors = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'small' }];
  return policy('slow', JSON.stringify({ resourceSelectors, ignoreDifferences: [{ jqPathExpressions }] }));
}

function to(method: BadRequest['method'], path: string, type: string) {
  return (what: string, body: () => string, refusal: RegExp): BadRequest => ({
    what,
    method,
    path,
    type,
    body,
    refusal,
  });
}

const post = (route: string, type = json) => to('POST', `/flotilla/v1/${route}`, type);
const apply = post('apply');
const putYaml = to('PUT', `${configMaps}/small`, yaml);

export const pastLimits: BadRequest[] = [
  apply('one object of 30 MiB', () => object(emptyMaps(30 * MiB)), /ConfigMap\/small.*larger than the limit of 3 MiB/),
  apply('an object 201 deep', () => object(nested(200)), /ConfigMap\/small.*nested more than 200 deep/),
  apply('a deep object after dense ones', () => denseObjects() + tooDeep(), /nested more than 200/),
  apply('more than the heap holds', denseObjects, /the hub's memory/),
  apply('20,001 objects', tooManyObjects, /at most 20,000 objects/),
  apply('expressions that never end', endlessExpressions, /Expressions\[0\][^;]*longer than 1 s$/),
  apply('a flood of selectors within 3 MiB', manySelectors, /many.*over 50,000 list items/),
  post('plan')('20,001 objects', tooManyObjects, /at most 20,000 objects/),
  post('status')('a flood of names within 3 MiB', names(2.9 * MiB), /over 50,000 list items/),
  post('restore')('30 MiB that are no backup', () => emptyMaps(30 * MiB), /not a backup/),
  ...['delete', 'plan-delete', 'status', 'apply-plan'].flatMap((route) => [
    post(route)('a flood of names', names(20 * MiB), /at most 50,000 objects/),
    post(route, yaml)('4 MiB of YAML', () => '- a\n'.repeat(MiB), /Send JSON/),
    post(route, yaml)('aliases that multiply', aliases, /larger than 3 MiB/),
  ]),
  to('POST', configMaps, json)('deep JSON', tooDeep, /nested|deep/),
  to('POST', configMaps, yaml)('deep YAML', tooDeep, /nested|deep/),
  to('PUT', `${configMaps}/small`, json)('deep JSON', tooDeep, /nested|deep/),
  to('PATCH', `${configMaps}/small`, 'application/merge-patch+json')('a deep patch', tooDeep, /nested|deep/),
  putYaml('aliases that multiply', aliases, /larger than 3 MiB/),
  putYaml('dense YAML within 3 MiB', () => `[${'a: ,'.repeat(0.7 * MiB)}]`, /too many values/),
];
