import { groupKindOf, hookEventsOf, keyOf, skippedHookOf, stringAt } from '@flotilla/core';
import type { Json, ObjectRef, SkippedHook } from '@flotilla/core';
import type { Admission } from '../writes/admit.ts';

/** A skipped hook is not validated, so any part of its identity may be missing. */
function refIn(value: Json, { kinds, namespace }: Admission): ObjectRef {
  const kind = groupKindOf({ apiVersion: stringAt(value, 'apiVersion') ?? '', kind: stringAt(value, 'kind') ?? '' });
  return {
    ...kind,
    namespace: kinds.find(kind)?.namespaced === false ? '' : stringAt(value, 'metadata', 'namespace') || namespace,
    name: stringAt(value, 'metadata', 'name') ?? stringAt(value, 'metadata', 'generateName') ?? '',
  };
}

/**
 * The hooks that an apply leaves out: hooks of events other than install and upgrade, and Helm hooks with the identity of
 * an ordinary object of the release, which only stand in for that object until Helm creates it.
 */
export function skippedHooks(values: readonly Json[], admission: Admission): Map<Json, SkippedHook> {
  const hooks = new Set(values.filter((value) => skippedHookOf(value) ?? hookEventsOf(value).length > 0));
  if (hooks.size === 0) return new Map();
  const keyIn = (value: Json) => keyOf(refIn(value, admission));
  const ordinary = new Set(values.filter((value) => !hooks.has(value)).map(keyIn));
  return new Map(
    [...hooks].flatMap((hook) => {
      const purpose = skippedHookOf(hook) ?? (ordinary.has(keyIn(hook)) && { events: hookEventsOf(hook) });
      return purpose ? [[hook, { ...refIn(hook, admission), ...purpose }]] : [];
    }),
  );
}
