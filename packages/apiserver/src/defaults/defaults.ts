import { listAt, mapAt, omitAt, stringAt, valueAt } from '@flotilla/core';
import type { FieldPath, Json, JsonObject, Resource } from '@flotilla/core';
import { newlyApplied } from '../patching/last-applied.ts';
import { helmDefaults } from './helm-defaults.ts';
import { nestedDefaults, type Default } from './nested-defaults.ts';
import { withEncodedText, withoutEncodedText } from './string-data.ts';

const replicas: Default = { parent: ['spec'], field: 'replicas', value: 1 };
const rollingUpdate: Default = { parent: ['spec', 'updateStrategy'], field: 'type', value: 'RollingUpdate' };

/** Without these, kubectl crashes in `describe`, refuses to follow a rollout, or takes one with no pods for complete. */
const defaultsByKind = new Map([
  ['apps/v1/Deployment', [replicas, { parent: ['spec'], field: 'progressDeadlineSeconds', value: 600 }]],
  ['apps/v1/StatefulSet', [replicas, rollingUpdate]],
  ['apps/v1/ReplicaSet', [replicas]],
  ['v1/ReplicationController', [replicas]],
  ['apps/v1/DaemonSet', [rollingUpdate]],
  ['scheduling.k8s.io/v1/PriorityClass', [{ parent: [], field: 'preemptionPolicy', value: 'PreemptLowerPriority' }]],
]);

function missingFrom(body: Resource): Default[] {
  const defaults = defaultsByKind.get(`${body.apiVersion}/${body.kind}`) ?? [];
  return [...defaults, ...nestedDefaults(body), ...helmDefaults(body)].filter(({ parent, field, value }) => {
    const written = valueAt(body, ...parent, field);
    // Charts often write an empty value for none.
    return written !== value && (written ?? '') === '';
  });
}

function editedAt(root: Json | undefined, [step, ...rest]: FieldPath, edit: (map: JsonObject) => JsonObject): Json {
  if (step === undefined) return edit(mapAt(root));
  const child = editedAt(valueAt(root, step), rest, edit);
  return typeof step === 'number' ? listAt(root).with(step, child) : { ...mapAt(root), [step]: child };
}

function withField(root: Json, { parent, field, value }: Default): Json {
  return editedAt(root, parent, (map) => ({ ...map, [field]: value }));
}

/** Also removes a map that this leaves empty, unless the map is an item of a list. */
function withoutField(root: Json, { parent, field }: Default): Json {
  const item = parent.slice(0, parent.findLastIndex((step) => typeof step === 'number') + 1);
  return editedAt(root, item, (map) => omitAt(map, parent.slice(item.length).map(String), [field]));
}

/** Translates a path in `stored` to a path in `other`, where the named items of a list may have moved. */
function pathIn(other: Json | undefined, stored: Json | undefined, [step, ...rest]: FieldPath): FieldPath {
  if (step === undefined) return [];
  const name = typeof step === 'number' && stringAt(stored, step, 'name');
  const moved = name ? listAt(other).findIndex((item) => stringAt(item, 'name') === name) : step;
  return [moved, ...pathIn(valueAt(other, moved), valueAt(stored, step), rest)];
}

function withIdentityOf({ apiVersion, kind, metadata }: Resource, content: Json): Resource {
  return { ...mapAt(content), apiVersion, kind, metadata };
}

/** An object as a read shows it: with the defaults that clients cannot do without. */
export function withDefaults(body: Resource): Resource {
  const missing = missingFrom(body);
  if (missing.length === 0) return withEncodedText(body);
  return withIdentityOf(body, missing.reduce<Json>(withField, body));
}

/**
 * Undoes `withDefaults` for an object that was read and sent back: removes the defaults that the client left unchanged.
 * @param patch The patch that produced `sent`, if any.
 */
export function withoutDefaults(sent: Resource, stored: Resource, patch?: Json): Resource {
  const file = newlyApplied(sent, stored);
  // A field that a patch or a file names is meant, unless that is itself a copy of what was read, as its UID shows.
  const stated = [patch, file].filter((source) => valueAt(source, 'metadata', 'uid') === undefined);
  const echoed = missingFrom(stored).flatMap(({ parent, field, value }) => {
    const valueIn = (source: Json | undefined) => valueAt(source, ...pathIn(source, stored, parent), field);
    const isEchoed = valueIn(sent) === value && stated.every((source) => valueIn(source) === undefined);
    return isEchoed ? { parent: pathIn(sent, stored, parent), field, value } : [];
  });
  if (echoed.length === 0) return withoutEncodedText(sent, stored, file);
  const rest = mapAt(echoed.reduce<Json>(withoutField, sent));
  return withIdentityOf(sent, sent.spec && !rest.spec ? { ...rest, spec: {} } : rest);
}
