import { kindVersionOf, managedFieldsOf, withDefaults, type View } from '@flotilla/apiserver';
import { refOf } from '@flotilla/core';
import type { Reader, Stored } from '@flotilla/store';
import { descriptorOf, ownKinds } from '../kinds/index.ts';
import { objectsOfKind } from '../kinds/stored.ts';
import { serverFields, type ViewSource } from '../kinds/views.ts';
import { schemaOf } from '../schemas/lookup.ts';
import { templateStatuses } from './template-status.ts';

const statusSources = [templateStatuses, ...new Set(ownKinds.flatMap(({ status }) => status ?? []))];

/** A stored object, with its defaults, its server-assigned metadata and its status. */
export function objectView(reader: Reader, object: Stored<'objects'>): View & { hasStatus: boolean } {
  const { body } = object;
  const { namespace, name, ...kind } = refOf(body);
  const descriptor = descriptorOf(kind);
  const source = descriptor ? descriptor.status : templateStatuses;
  let computed = source?.isLazy ? undefined : source?.of(reader, object);
  const shown = () => (source?.isLazy ? (computed ??= source.of(reader, object)) : computed);
  const version = () => Math.max(object.version, shown()?.version ?? 0);
  const render = () => ({
    ...withDefaults(body),
    metadata: {
      ...body.metadata,
      ...serverFields({ ...object, version: version() }),
      // Worked out only if the object is sent, and not for each one that a selector or a table looks at.
      get managedFields() {
        return managedFieldsOf(object, schemaOf(reader, kindVersionOf(body)));
      },
    },
    ...(shown()?.status && { status: shown()?.status }),
  });
  const hasStatus = source?.isLazy ?? computed !== undefined;
  return {
    kind,
    namespace,
    name,
    render,
    hasStatus,
    get version() {
      return version();
    },
  };
}

/** For every kind whose objects are stored. */
export const objectViews: ViewSource = {
  list: (reader, kind) => objectsOfKind(reader, kind).map((object) => objectView(reader, object)),

  changes(reader, commit) {
    const touched = new Map<string, { version: number; before?: Stored<'objects'>; after?: Stored<'objects'> }>();
    for (const change of commit) {
      if (change.table === 'objects') touched.set(change.key, change);
      for (const key of statusSources.flatMap((source) => source.affectedBy(reader, change))) {
        const object = reader.get('objects', key);
        if (object)
          touched.set(key, { ...(touched.get(key) ?? { before: object, after: object }), version: change.version });
      }
    }
    return [...touched.values()].flatMap(({ version, before, after }) => {
      const view = after && objectView(reader, after);
      if (before !== after) return { version, before: before && objectView(reader, before), after: view };
      return view?.hasStatus ? { version, before: view, after: view } : [];
    });
  },
};
