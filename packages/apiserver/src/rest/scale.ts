import {
  describeRef,
  Fault,
  groupKindOf,
  invalidField,
  listAt,
  mapAt,
  mergePatch,
  scaleAt,
  Schema,
  splitApiVersion,
  stringAt,
  valueAt,
} from '@flotilla/core';
import type { Json, ObjectRef, Resource, ScaleInfo } from '@flotilla/core';
import type { Kinds, ObjectWriter, Written } from '../backend.ts';
import { serverSideApply } from './apply.ts';
import { patched, type Patch } from './patch.ts';
import type { Route } from './route.ts';
import { admitAt, requireCurrent, preconditionsIn } from './update.ts';

/** Where in its `spec` an object keeps its replicas. */
function replicasOf(kinds: Kinds, object: Resource): ScaleInfo {
  const { version } = splitApiVersion(object.apiVersion);
  const kind = kinds.find(groupKindOf(object), version);
  const scale = kind && scaleAt(kind, version);
  if (!scale) throw new Fault('NotFound', `${object.kind} of ${object.apiVersion} has no scale subresource.`);
  return scale;
}

/** As `kubectl -l` takes it. A ReplicationController's selector is a plain map. */
function selectorText({ kind, spec }: Resource): string | undefined {
  const labels = kind === 'ReplicationController' ? mapAt(spec, 'selector') : mapAt(spec, 'selector', 'matchLabels');
  const terms = [
    ...Object.keys(labels).map((key) => `${key}=${stringAt(labels, key) ?? ''}`),
    ...listAt(spec, 'selector', 'matchExpressions').map((expression) => {
      const [key = '', operator = ''] = [stringAt(expression, 'key'), stringAt(expression, 'operator')];
      if (!operator.endsWith('In')) return operator === 'Exists' ? key : `!${key}`;
      const values = listAt(expression, 'values').filter((value) => typeof value === 'string');
      return `${key} ${operator.toLowerCase()} (${values.join()})`;
    }),
  ];
  return terms.join() || undefined;
}

/** The `scale` subresource of an object as a read shows it. */
export function scaleView(kinds: Kinds, object: Resource): Resource {
  const { path, byDefault = 0 } = replicasOf(kinds, object);
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  return {
    apiVersion: 'autoscaling/v1',
    kind: 'Scale',
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: valueAt(object.spec, ...path) ?? byDefault },
    status: { replicas: valueAt(object.status, 'replicas') ?? 0, selector: selectorText(object) },
  };
}

/** Go's clients leave out a zero, so a Scale without replicas means none. */
function wantedReplicas(scale: Json, ref: ObjectRef): number {
  if (stringAt(scale, 'metadata', 'name') !== ref.name || (stringAt(scale, 'kind') ?? 'Scale') !== 'Scale')
    throw new Fault('BadRequest', `The body must be a Scale with the name ${ref.name}.`);
  const stray = Object.keys(mapAt(scale, 'spec')).find((field) => field !== 'replicas');
  if (stray !== undefined)
    throw invalidField(describeRef(ref), ['spec', stray], 'unknown field; a Scale has only replicas');
  const replicas = valueAt(scale, 'spec', 'replicas') ?? 0;
  if (typeof replicas === 'number' && Number.isInteger(replicas) && replicas >= 0 && replicas < 2 ** 31)
    return replicas;
  throw invalidField(describeRef(ref), ['spec', 'replicas'], 'must be a whole number, and not negative');
}

/** @param change A whole Scale, or a patch of one. */
export function writeScale(
  writer: ObjectWriter,
  route: Route,
  ref: ObjectRef,
  change: Patch | { type: 'whole'; body: Json },
): Written {
  const object = requireCurrent(writer, ref);
  const current = scaleView(writer.kinds, object.render());
  const scale = change.type === 'whole' ? change.body : patched(current, change, Schema.unknown);
  requireCurrent(writer, ref, preconditionsIn(scale));

  const { path } = replicasOf(writer.kinds, object.body);
  const spec = path.reduceRight<Json>((inner, step) => ({ [step]: inner }), wantedReplicas(scale, ref));
  const { apiVersion, kind } = object.body;
  if (change.type === 'apply')
    return serverSideApply(writer, route, kind, { body: { apiVersion, kind, spec }, force: change.force });
  return writer.save({ ...admitAt(writer, route, mergePatch(object.body, { spec })), uid: object.uid }, 'scale');
}
