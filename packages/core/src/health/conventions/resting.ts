import { isJsonObject, mapAt, valueAt, type JsonObject } from '../../json/value.ts';
import { meaningOf } from './words.ts';

const switches = [
  ['suspend'],
  ['suspended'],
  ['paused'],
  ['pause'],
  ['runPolicy', 'suspend'],
  ['updateStrategy', 'paused'],
];
const wantedState = /^(desired(Phase|State)|state|runStrategy)$/;
const restAnnotation = /\/(paused|paused-replicas|pause-reconciliation|hibernation|stop)$/;
const maxDepth = 4;

function wantedRest(part: JsonObject, path: string[]): string[] {
  return Object.entries(part).flatMap(([key, value]) => {
    if (isJsonObject(value)) return path.length < maxDepth ? wantedRest(value, [...path, key]) : [];
    const isRest = typeof value === 'string' && wantedState.test(key) && meaningOf(value) === 'rest';
    return isRest ? `${[...path, key].join('.')} is ${value}` : [];
  });
}

/** How the user has paused or stopped a custom resource, such as `spec.suspend is true`. Undefined if they have not. */
export function requestToRest(live: JsonObject): string | undefined {
  const on = switches.find((path) => valueAt(live, 'spec', ...path) === true);
  if (on) return `spec.${on.join('.')} is true`;
  if (valueAt(live, 'spec', 'running') === false) return 'spec.running is false';
  const [annotation] =
    Object.entries(mapAt(live, 'metadata', 'annotations')).find(
      ([key, value]) => restAnnotation.test(key) && value !== 'false' && value !== 'off',
    ) ?? [];
  return annotation ? `it has the annotation ${annotation}` : wantedRest(mapAt(live, 'spec'), ['spec'])[0];
}
