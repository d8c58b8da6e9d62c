import { describeRef, describeValue, Fault, isJsonObject, listAt, mapAt, refOf, stringAt } from '@flotilla/core';
import type { Json, Resource, Schema } from '@flotilla/core';
import type { ObjectWriter, Written } from '../backend.ts';
import { managersOf, type Manager, type OwnedObject } from '../managed-fields/managers.ts';
import { appliedByClient, kubectlManager, withLastApplied } from '../patching/last-applied.ts';
import { applyConfig } from '../patching/server-side.ts';
import { kindVersionOf } from '../schemas/definition.ts';
import type { Patch } from './patch.ts';
import type { Route } from './route.ts';
import { admitAt, requireCurrent, preconditionsIn } from './update.ts';

/**
 * Creates the object, or sets the applier's fields in it.
 * @param kind The kind at the route, if it is known.
 */
export function serverSideApply(
  writer: ObjectWriter,
  route: Route,
  kind: string | undefined,
  { body: value, force }: Pick<Patch, 'body' | 'force'>,
): Written {
  const [{ manager, now }, { subresource }] = [writer, route];
  const config = configAt(route, kind, value);
  const ref = refOf(config);
  const seen = preconditionsIn(config);
  const existing = writer.get(ref) && requireCurrent(writer, ref, seen);
  if (!existing && seen.uid)
    throw new Fault('Conflict', `${describeRef(ref)} does not exist, so it cannot have the uid that is given.`);

  const schema = writer.schemaOf(kindVersionOf(config));
  const live = existing?.body ?? {};
  const isKubectl = manager === kubectlManager && !subresource;
  const { body, managers } = applyConfig({
    live,
    managers: existing ? currentManagers(existing, schema) : [],
    config,
    applier: { manager, applied: true, subresource, at: now },
    schema,
    force,
    unforced: isKubectl ? appliedByClient(live, schema) : undefined,
  });
  const admitted = admitAt(writer, route, isKubectl ? withLastApplied(body, config) : body);
  const known = existing && { uid: existing.uid, readFromServer: true, patch: config };
  return writer.save({ ...admitted, ...known, managers: { after: managers } }, subresource);
}

/** A config is only part of an object, so no more can be checked here than which object it is about. */
function configAt({ group, namespace, name = '' }: Route, expected: string | undefined, value: Json): Resource {
  const [apiVersion, kind] = [stringAt(value, 'apiVersion'), stringAt(value, 'kind')];
  if (!isJsonObject(value) || !apiVersion || !kind)
    throw new Fault('BadRequest', 'What is applied must be a map with an apiVersion and a kind.');
  if (listAt(value, 'metadata', 'managedFields').length > 0)
    throw new Fault('BadRequest', 'metadata.managedFields must be left out of a server-side apply.');
  const metadata = { ...mapAt(value, 'metadata'), name: stringAt(value, 'metadata', 'name') ?? name };
  const config = { ...value, apiVersion, kind, metadata: { ...metadata, namespace } };
  // The namespace of a cluster-scoped object is ignored.
  const isElsewhere = namespace !== undefined && (stringAt(metadata, 'namespace') || namespace) !== namespace;
  if (isElsewhere || metadata.name !== name || refOf(config).group !== group || kind !== (expected ?? kind))
    throw new Fault(
      'BadRequest',
      `The body is ${describeValue(value)} of ${apiVersion}, which is not what the URL names.`,
    );
  return config;
}

/** If `managedFields` was cleared, a placeholder owns all fields, so that changing one is still a conflict. */
function currentManagers(object: OwnedObject, schema: Schema): Manager[] {
  const ownership = object.ownership.length > 0 ? object.ownership : [{ manager: 'before-first-apply' }];
  return managersOf({ ...object, ownership }, schema);
}
