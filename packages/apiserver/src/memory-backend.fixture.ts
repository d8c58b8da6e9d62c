/** The smallest backend: objects in a map, for one caller who may do everything. It has no Redis and no clusters. */
import { builtInKinds, builtInLayoutOf, compareText, isKind, keyOf, omit, refOf, Schema } from '@flotilla/core';
import { v4 as uuid } from 'uuid';
import { managedFieldsOf } from './managed-fields/managed-fields.ts';
import { ownershipAfter } from './managed-fields/update.ts';
import { builtInDefinition, kindVersionOf } from './schemas/definition.ts';
import { validateFields } from './schemas/field-validation.ts';
import { WatchCache } from './watch-cache.ts';

export const reports = {
  group: 'example.com',
  kind: 'Report',
  plural: 'reports',
  namespaced: false,
  versions: ['v1'],
  shortNames: ['rp'],
};
const served = [...builtInKinds.filter(({ kind }) => ['ConfigMap', 'Deployment'].includes(kind)), reports];

const kinds = {
  all: () => served,
  find: (kind) => served.find((one) => isKind(one, kind)),
  findByPlural: (group, plural) => served.find((one) => one.group === group && one.plural === plural),
  isReadOnly: (kind) => isKind(kind, reports),
  isExtensible: () => false,
};

function schemaOf(kind) {
  const definition = builtInDefinition(kind);
  return definition ? Schema.ofBuiltIn(definition.types, definition.name) : Schema.ofCustom({});
}

function viewOf(object) {
  const { body, uid, version } = object;
  const { namespace, name, ...kind } = refOf(body);
  const managedFields = managedFieldsOf(object, schemaOf(kindVersionOf(body)));
  const metadata = { ...body.metadata, uid, resourceVersion: String(version), managedFields };
  return { kind, namespace, name, version, render: () => ({ ...body, metadata }) };
}

function admit(value, namespace, { plural }) {
  const { uid, resourceVersion } = value.metadata;
  const metadata = { namespace, ...omit(value.metadata, ['uid', 'resourceVersion', 'managedFields']) };
  const body = { ...value, metadata };
  return { key: keyOf(refOf(body)), body, plural, uid, resourceVersion };
}

export function memoryBackend() {
  let [objects, version] = [new Map(), 1];
  const watchCache = new WatchCache(() => version);

  const reader = {
    kinds,
    schemaOf,
    get version() {
      return version;
    },
    discoverable: kinds.all,
    requireReadable() {},
    get: (ref) => objects.get(keyOf(ref)) && viewOf(objects.get(keyOf(ref))),
    list: (kind, { from }) =>
      [...objects.values()]
        .map(viewOf)
        .filter((view) => isKind(view.kind, kind) && view.name >= (from?.name ?? ''))
        .sort((a, b) => compareText(a.name, b.name)),
    show: (view) => view.render(),
    columnsOf: builtInLayoutOf,
  };

  async function write(_request, { manager, dryRun, content }, change) {
    const [draft, warnings] = [new Map(objects), []];
    const written = change({
      kinds,
      schemaOf,
      manager,
      dryRun,
      now: Date.now(),
      admit,
      requireWritable() {},
      get(ref) {
        const object = draft.get(keyOf(ref));
        return object && { ...object, shownVersion: () => object.version, render: viewOf(object).render };
      },
      save({ key, body, managers }, subresource) {
        const [existing, kind] = [draft.get(key), kindVersionOf(body)];
        if (content) warnings.push(...validateFields(body, [builtInDefinition(kind)], content.fieldValidation));
        const writer = { manager, subresource };
        const ownership = ownershipAfter({ existing, body, writer, managers, schemaOf: () => schemaOf(kind) });
        draft.set(key, { uid: uuid(), createdAt: Date.now(), ...existing, body, ownership, version: version + 1 });
        return { outcome: existing ? 'updated' : 'created', key, object: viewOf(draft.get(key)).render() };
      },
      delete: (ref) => draft.delete(keyOf(ref)),
    });
    if (!dryRun) {
      const [before, after] = [objects, draft].map((map) => map.get(written.key) && viewOf(map.get(written.key)));
      [objects, version] = [draft, version + 1];
      watchCache.record([{ version, before, after }]);
    }
    return { ...written, warnings };
  }

  return {
    watchCache,
    write,
    reader: async () => reader,
    kubernetesVersion: () => [1, 31, 4],
    authorizer: async () => ({
      userInfo: { username: 'tester' },
      whyForbidden: ({ resource }) => (resource === reports.plural ? 'they are read-only' : undefined),
    }),
    openApiSources: async (apiVersion) => ({
      version: 'v1',
      kinds: served.filter(({ group }) => `${group}/v1` === apiVersion),
      ownSchema: (kind) => (isKind(kind, reports) ? { type: 'object', description: 'A report' } : undefined),
      isReadOnly: kinds.isReadOnly,
      crds: [],
      published: [],
      etag: 'one',
    }),
  };
}
