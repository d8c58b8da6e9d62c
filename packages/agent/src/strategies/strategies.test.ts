import { mergePatch, Schema } from '@flotilla/core';
import { describe, expect, test } from 'vitest';
import { compare } from './compare.ts';
import { strategyFor } from './strategies.ts';

const strings = { type: 'object', additionalProperties: { type: 'string' } };
const keyedByName = (properties) => ({
  type: 'array',
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['name'],
  items: { properties: { name: {}, ...properties } },
});
const declared = Schema.ofCustom({
  properties: { spec: { properties: { settings: strings, containers: keyedByName({ env: keyedByName({}) }) } } },
});

/** Gives whole numbers below a bound, the same ones for the same seed. */
function generator(seed) {
  let state = seed * 7919;
  return (bound) => {
    state = (state * 48271) % 2147483647;
    return Math.floor((state / 2147483647) * bound);
  };
}

/** Names start with the prefix, so that two writers' fields can be told apart. */
function randomObject(below, prefix) {
  const names = () =>
    ['a', 'b', 'c', 'd']
      .filter(() => below(2))
      .reduce((list, name) => list.toSpliced(below(list.length + 1), 0, prefix + name), []);
  const sometimes = (fields) => Object.fromEntries(Object.entries(fields).filter(() => below(4)));
  const map = () => Object.fromEntries(names().map((name) => [name, `${below(2)}`]));
  const container = (name) => ({
    name,
    ...sometimes({
      image: `${below(2)}`,
      args: [`${below(2)}`, `${below(2)}`],
      env: names().map((variable) => ({ name: variable, value: `${below(2)}` })),
    }),
  });
  return {
    apiVersion: 'example.com/v1',
    kind: 'Widget',
    metadata: { name: 'w', ...sometimes({ labels: map(), annotations: map() }) },
    spec: sometimes({ settings: map(), containers: names().map(container) }),
  };
}

/** What was applied, with the other writer's fields among it, and some of its own values edited. */
function meddledWith(last, theirs, below) {
  const live = structuredClone(last);
  for (const [part, field] of [
    ['metadata', 'labels'],
    ['metadata', 'annotations'],
    ['spec', 'settings'],
  ])
    live[part][field] = { ...live[part][field], ...theirs[part][field] };
  const containers = (live.spec.containers ??= []);
  for (const container of containers) if (container.image && below(3) === 0) container.image = 'edited';
  for (const sidecar of theirs.spec.containers ?? []) containers.splice(below(containers.length + 1), 0, sidecar);
  return live;
}

/** Each plain value as `path=value`, with list items named. Flotilla's marks are left out. */
function leaves(value, path = '') {
  if (typeof value !== 'object' || path.endsWith('/args')) return [`${path}=${JSON.stringify(value)}`];
  const children = Array.isArray(value) ? value.map((item) => [item.name, item]) : Object.entries(value);
  return children.flatMap(([key, child]) => (key.startsWith('flotilla.dev/') ? [] : leaves(child, `${path}/${key}`)));
}

function decide(strategy, schema, last, manifest, live) {
  const input = { manifest, last, earlier: [last], accepted: [], ignored: [], live, schema };
  return strategy.whenPresent(compare(strategy, input));
}

/** With no record of field owners, a server-side apply is sent only when nothing is dropped, and so only adds. */
function carryOut(action, live) {
  if (action.type === 'nothing') return live;
  if (action.type === 'replace') return action.body;
  return action.format === 'merge' ? mergePatch(live, action.body) : applied(live, action.body);
}

function applied(live, body) {
  if (live === undefined || typeof body !== 'object' || typeof body[0] === 'string') return body;
  if (!Array.isArray(body))
    return { ...live, ...Object.fromEntries(Object.keys(body).map((key) => [key, applied(live[key], body[key])])) };
  const namesake = (list, { name }) => list.find((item) => item.name === name);
  return [...body.map((item) => applied(namesake(live, item), item)), ...live.filter((item) => !namesake(body, item))];
}

describe.each([
  ['ServerSideApply', 'declared', declared],
  ['Update', 'declared', declared],
  ['MergePatch', 'declared', declared],
  ['ThreeWayMerge', 'declared', declared],
  ['ThreeWayMerge', 'inferred', Schema.ofCustom({})],
])('%s with %s keys', (name, _, schema) => {
  const strategy = strategyFor({ strategy: name });

  test("gives exactly the wanted fields and the others', in the wanted order, and then decides on nothing", () => {
    for (let seed = 1; seed <= 300; seed++) {
      const below = generator(seed);
      const [last, desired, theirs] = ['', '', 'their-'].map((prefix) => randomObject(below, prefix));
      const live = meddledWith(last, theirs, below);
      const untouched = structuredClone(live);

      const result = carryOut(decide(strategy, schema, last, desired, live), live);
      const ourNames = ({ spec }) => (spec.containers ?? []).map((item) => item.name).filter((id) => id.length === 1);
      expect(new Set(leaves(result)), `seed ${seed}`).toEqual(new Set([...leaves(desired), ...leaves(theirs)]));
      expect(ourNames(result), `seed ${seed}`).toEqual(ourNames(desired));
      expect(decide(strategy, schema, desired, desired, result), `seed ${seed}`).toEqual({ type: 'nothing' });
      expect(live, `seed ${seed}`).toEqual(untouched);
    }
  });
});
