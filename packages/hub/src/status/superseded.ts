import { hubKinds, isKind, isOverridePolicy, isRolloutKind, isTemplateKind, keyOf, refOf } from '@flotilla/core';
import type { ObjectRef, StatusRequest, Superseded } from '@flotilla/core';
import { overridesFor, templatesBehind } from '@flotilla/scheduler';
import type { Reader } from '@flotilla/store';

/** Those of the request's objects whose content a later change has replaced. Nothing unless the request asks. */
export function supersededIn(reader: Reader, { objects = [], since }: StatusRequest): Superseded[] | undefined {
  if (since === undefined) return undefined;
  const isLater = (ref: ObjectRef) => (reader.get('objects', keyOf(ref))?.changedAfter ?? -1) >= since;
  return objects.flatMap((ref): Superseded[] => {
    // Neither has a say in what a cluster is to run.
    if (isRolloutKind(ref) || isKind(ref, hubKinds.cluster)) return [];
    const object = reader.get('objects', keyOf(ref));
    if (!object) return isTemplateKind(ref) ? [] : [{ ...ref, how: 'deleted' }];
    if (isLater(ref)) return [{ ...ref, how: 'written' }];
    // A later override may have the last word over a template, or over what an override made of one.
    const isContent = isTemplateKind(ref) || isOverridePolicy(object.body);
    const by = (isContent ? templatesBehind(reader, object.key, object) : [])
      .flatMap((key) => reader.get('objects', key) ?? [])
      .flatMap(({ body }) => overridesFor(reader, body).map(refOf))
      .find(isLater);
    return by ? [{ ...ref, how: 'overridden', by }] : [];
  });
}
