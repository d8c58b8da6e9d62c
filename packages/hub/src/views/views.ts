import { compareText, hubKinds, isKind, keyOf, type GroupKind, type ObjectRef } from '@flotilla/core';
import type { Change, Reader } from '@flotilla/store';
import { bindingViews } from '../kinds/binding/views.ts';
import { eventViews } from '../kinds/event/views.ts';
import { replicaSetStandIns } from './helm.ts';
import { objectView, objectViews } from './objects.ts';
import type { View, ViewChange, ViewSource } from '../kinds/views.ts';
import { workViews } from '../kinds/work/views.ts';

function sourceOf(kind: GroupKind): ViewSource {
  if (isKind(kind, hubKinds.work)) return workViews;
  if (isKind(kind, hubKinds.resourceBinding) || isKind(kind, hubKinds.clusterResourceBinding)) return bindingViews;
  return isKind(kind, hubKinds.event) ? eventViews : objectViews;
}

function compareViews(a: Pick<View, 'namespace' | 'name'>, b: Pick<View, 'namespace' | 'name'>): number {
  return compareText(a.namespace, b.namespace) || compareText(a.name, b.name);
}

/**
 * In order of namespace and name.
 * @param withStandIns Adds what exists only for Helm to find.
 */
export function listViews(
  reader: Reader,
  kind: GroupKind,
  namespace: string | undefined,
  withStandIns = false,
): View[] {
  const standIns = withStandIns ? replicaSetStandIns(reader, kind, (object) => objectView(reader, object)) : [];
  const views = [...sourceOf(kind).list(reader, kind, namespace), ...standIns];
  return views.filter((view) => namespace === undefined || view.namespace === namespace).sort(compareViews);
}

/** The same from a place on. Where the kind allows, views are made a namespace at a time, so a page does not cost a whole list. */
export function* viewsFrom(
  from: Pick<View, 'namespace' | 'name'> | undefined,
  ...[reader, kind, namespace, withStandIns]: Parameters<typeof listViews>
): Generator<View> {
  const all = namespace === undefined ? sourceOf(kind).namespaces?.(reader) : undefined;
  const ahead = all?.filter((one) => compareText(one, from?.namespace ?? '') >= 0).sort(compareText);
  for (const one of ahead ?? [namespace])
    yield* listViews(reader, kind, one, withStandIns).filter((view) => !from || compareViews(view, from) >= 0);
}

export function getView(reader: Reader, ref: ObjectRef): View | undefined {
  if (sourceOf(ref) !== objectViews) return listViews(reader, ref, ref.namespace).find(({ name }) => name === ref.name);
  const object = reader.get('objects', keyOf(ref));
  return object && objectView(reader, object);
}

/** What a commit means to watchers, in order of version. */
export function viewChanges(reader: Reader, commit: readonly Change[]): ViewChange[] {
  return [objectViews, bindingViews, workViews, eventViews]
    .flatMap((source) => source.changes(reader, commit))
    .sort((a, b) => a.version - b.version);
}
