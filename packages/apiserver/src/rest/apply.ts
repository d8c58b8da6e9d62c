import { describeRef, Fault, isJsonObject, keyOf, listAt, mapAt, refOf, stringAt } from '@flotilla/core';
import type { Json, Resource, Schema } from '@flotilla/core';
import type { StoredObject } from '@flotilla/store';
import { managersOf, schemaFor, type Manager } from '../managed-fields/managers.ts';
import { appliedByClient, kubectlManager, withLastApplied } from '../patching/last-applied.ts';
import { applyConfig } from '../patching/server-side.ts';
import { describeValue } from '../../../hub/src/writes/admit.ts';
import type { Saved } from '../../../hub/src/writes/save.ts';
import { submit } from '../../../hub/src/writes/submit.ts';
import type { Transaction } from '../../../hub/src/writes/transaction.ts';
import type { Patch } from './patch.ts';
import type { Route } from './route.ts';
import { admitAt, requireCurrent, versionIn } from './update.ts';

/**
 * Creates the object, or sets the applier's fields in it.
 * @param kind The one at the route, if it is known.
 */
export function serverSideApply(
  transaction: Transaction,
  route: Route,
  kind: string | undefined,
  { body: value, force }: Pick<Patch, 'body' | 'force'>,
): Saved {
  const { draft, manager, subresource, now } = transaction;
  const config = configAt(route, kind, value);
  const ref = refOf(config);
  const seen = versionIn(config);
  const existing = draft.get('objects', keyOf(ref)) && requireCurrent(draft, ref, seen);
  if (!existing && seen.uid)
    throw new Fault('Conflict', `${describeRef(ref)} does not exist, so it cannot have the uid that is given.`);

  const schema = schemaFor(draft, config);
  const live = existing?.body ?? {};
  const isKubectl = manager === kubectlManager && !subresource;
  const { body, managers } = applyConfig({
    live,
    managers: existing ? currentManagers(existing, schema) : [],
    config,
    applier: { manager, applied: true, subresource, at: now },
    schema,
    force,
    excused: isKubectl ? appliedByClient(live, schema) : undefined,
  });
  const admitted = admitAt(draft, route, isKubectl ? withLastApplied(body, config) : body);
  const known = existing && { uid: existing.uid, readFromServer: true, patch: config };
  return submit(transaction, { ...admitted, ...known, claim: { after: managers } });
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
  // A cluster-scoped object's namespace is passed over.
  const isElsewhere = namespace !== undefined && (stringAt(metadata, 'namespace') || namespace) !== namespace;
  if (isElsewhere || metadata.name !== name || refOf(config).group !== group || kind !== (expected ?? kind))
    throw new Fault(
      'BadRequest',
      `The body is ${describeValue(value)} of ${apiVersion}, which is not what the URL names.`,
    );
  return config;
}

/** If the record was cleared, nobody's fields are to be overwritten unawares. */
function currentManagers(object: StoredObject, schema: Schema): Manager[] {
  const ownership = object.ownership.length > 0 ? object.ownership : [{ manager: 'before-first-apply' }];
  return managersOf({ ...object, ownership }, schema);
}
