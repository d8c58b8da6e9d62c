import {
  describeKey,
  Fault,
  groupKindOf,
  isCluster,
  isKind,
  isTemplateKind,
  keyOf,
  kindDefinedBy,
  kindKey,
  kinds,
  refOf,
  stringAt,
} from '@flotilla/core';
import type { Resource } from '@flotilla/core';
import type { StoredObject } from '@flotilla/store';
import { outOfReach } from '../access/caller.ts';
import { updatePlacementPolicy } from './placement-policy.ts';
import { KindRegistry } from '../kinds/registry.ts';
import { withoutDefaults } from '../../../apiserver/src/defaults/defaults.ts';
import { admit, type Admitted } from './admit.ts';
import { clusterAfter } from '../kinds/cluster/merge.ts';
import { healthRuleWarnings } from './health-rules.ts';
import { markWarnings, requireNoTeardownHook } from './marks.ts';
import { deleteObject, saveObject, type Beside, type Saved } from './save.ts';
import type { Transaction } from './transaction.ts';

/** Stores what a user wrote, with all that follows from it. */
export function submit(transaction: Transaction, admitted: Admitted, beside?: Beside): Saved {
  const { body, key } = admitted;
  const existing = transaction.draft.get('objects', key);
  if (isCluster(body) && !existing) {
    throw new Fault('MethodNotAllowed', `${describeKey(key)} is not a member. Register it with flotilla join.`);
  }
  if (!existing) requireNoTeardownHook(admitted, transaction.manager);
  transaction.warnings.push(...(transaction.checkFields?.(transaction.draft, body, existing?.body) ?? []));
  // It might turn out to be cluster-scoped.
  if (admitted.kindGuessed && transaction.caller.namespaces)
    throw outOfReach(transaction.caller, `${body.kind}, a kind that no CRD defines yet,`, [refOf(body)]);
  if (admitted.kindGuessed && body.metadata.namespace) {
    transaction.warnings.push(
      `No CRD on the hub or on a member defines ${body.kind} in ${body.apiVersion}; ${describeKey(key)} waits for one`,
    );
  }
  transaction.warnings.push(...healthRuleWarnings(transaction.draft, body));
  if (isTemplateKind(groupKindOf(body))) transaction.warnings.push(...markWarnings(admitted));
  const wasReadHere = existing && admitted.readFromServer && admitted.uid === existing.uid;
  const written = wasReadHere ? { ...admitted, body: withoutDefaults(body, existing.body, admitted.patch) } : admitted;
  const cluster = existing && isCluster(body) ? clusterAfter(transaction, existing, written) : undefined;
  const saved = cluster
    ? saveObject(transaction, { ...written, body: cluster.body }, { ...beside, edited: cluster.edited })
    : saveObject(transaction, written, beside);
  if (!existing && isKind(groupKindOf(body), kinds.crd)) correctGuessedScopes(transaction, body);
  return saved;
}

/** Deletes what a user named, and takes it out of the applications that had it. */
export function withdraw(transaction: Transaction, objects: readonly StoredObject[]): void {
  for (const object of objects) {
    if (isCluster(object.body)) {
      throw new Fault(
        'MethodNotAllowed',
        `To remove ${describeKey(object.key)}, run flotilla unjoin ${object.body.metadata.name}.`,
      );
    }
    deleteObject(transaction, object);
  }
  for (const application of new Set(objects.flatMap(({ applications }) => applications)))
    updatePlacementPolicy(transaction, application);
}

/** Resources that came before their CRD were taken to be namespaced. If it says otherwise, they lose the namespace. */
function correctGuessedScopes(transaction: Transaction, crd: Resource): void {
  const { draft } = transaction;
  const kind = kindDefinedBy(crd);
  if (!kind || stringAt(crd, 'spec', 'scope') !== 'Cluster') return;
  const misplaced = draft.find('objects', 'kind', kindKey(kind)).filter(({ body, key, namespaceScoped }) => {
    if (namespaceScoped) return false;
    const reachedAMember = draft.find('works', 'template', key).some(({ report }) => report?.state === 'Applied');
    return (
      body.metadata.namespace && !reachedAMember && !draft.get('objects', keyOf({ ...refOf(body), namespace: '' }))
    );
  });
  const registry = new KindRegistry(draft);
  if (registry.find(kind)?.namespaced !== false) return;
  for (const { body, applications } of misplaced) {
    saveObject(transaction, admit(body, { kinds: registry, namespace: '' }), { applications });
  }
  withdraw(transaction, misplaced);
}
