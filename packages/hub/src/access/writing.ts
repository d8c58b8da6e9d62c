import {
  hubKinds,
  isKind,
  listAt,
  refOfKey,
  sameJson,
  stringAt,
  valueAt,
  type SuspensionRequest,
} from '@flotilla/core';
import type { Change, Reader, StoredObject, TableName } from '@flotilla/store';
import { templatesNamedBy } from '../status/fleet-status.ts';
import type { Transaction } from '../writes/transaction.ts';
import { hasRole, outOfReach, reaches, requireRole, type Caller } from './caller.ts';

/** Templates and policies, and what the hub derives from them. Every other table is for admins. */
const editorsTables = new Set<TableName>([
  'objects',
  'deletions',
  'bindings',
  'manifests',
  'works',
  'removals',
  'staged',
  'rollouts',
  'suspensions',
]);

const widerSuspension = 'suspend or resume more than an application';

/** What the policy of `--to` says about objects that are out of reach. Nothing, if it names none. */
export function foreignPlacement(caller: Caller, policy: StoredObject | undefined) {
  const selectors = listAt(policy?.body, 'spec', 'resourceSelectors').filter(
    (selector) => !reaches(caller, { namespace: stringAt(selector, 'namespace') ?? '' }),
  );
  return selectors.length > 0 ? { selectors, placement: valueAt(policy?.body, 'spec', 'placement') } : undefined;
}

function staysWithin(caller: Caller, { key, before, after }: Change<'objects'>): boolean {
  if (reaches(caller, refOfKey(key))) return true;
  const isByTo = [before, after].every((object) => !object || object.places !== undefined);
  return isByTo && sameJson(foreignPlacement(caller, before), foreignPlacement(caller, after));
}

/** Routes refuse earlier what the caller named, so a refusal here is of a side effect, and does not say whose object it is. */
export function requireWithinReach(caller: Caller, changes: readonly Change[]): void {
  if (changes.some((change) => change.table === 'objects' && !staysWithin(caller, change)))
    throw outOfReach(caller, 'a change that reaches objects outside');
}

/** The last word on a write, whatever its route: it goes by the rows that changed. */
export function requireAllowed(caller: Caller, changes: readonly Change[]): void {
  if (hasRole(caller, 'admin')) return;
  for (const change of changes) {
    if (!editorsTables.has(change.table)) requireRole(caller, 'admin', `change the hub's ${change.table}`);
    if (change.table === 'suspensions' && (change.after ?? change.before)?.scope !== 'application')
      requireRole(caller, 'admin', widerSuspension);
    if (change.table === 'objects' && isKind(refOfKey(change.key), hubKinds.cluster))
      requireRole(caller, 'admin', 'change a cluster', [refOfKey(change.key)]);
    if (change.table === 'objects' && isKind(refOfKey(change.key), hubKinds.healthRule))
      requireRole(caller, 'admin', 'change a HealthRule', [refOfKey(change.key)]);
  }
  requireWithinReach(caller, changes);
}

/** Application names are hub-wide. A limited caller may use one that is free, or that has nothing out of its reach. */
export function requireOwnApplication(reader: Reader, caller: Caller, app: string | undefined): void {
  if (app === undefined || !caller.namespaces) return;
  const keys = [
    ...reader.find('objects', 'application', app).map(({ key }) => key),
    ...templatesNamedBy(reader, { app }),
  ];
  if (keys.every((key) => reaches(caller, refOfKey(key)))) return;
  throw outOfReach(caller, `the application ${app}, which has objects outside,`);
}

export function requireSuspendable({ draft, caller }: Transaction, { app }: SuspensionRequest): void {
  if (app === undefined) requireRole(caller, 'admin', widerSuspension);
  requireOwnApplication(draft, caller, app);
}
