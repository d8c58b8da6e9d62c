import { isHelmManaged, isProtected, omit, protectionOf, sameJson, withTaintTimes } from '@flotilla/core';
import { isTemplate } from '@flotilla/scheduler';
import type { Deletion, Draft, Stored, StoredObject } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import { recordOwnership } from '../../../apiserver/src/managed-fields/record.ts';
import type { Admitted } from './admit.ts';
import { requireDeletable } from './marks.ts';
import type { Transaction } from './transaction.ts';

export interface Saved {
  outcome: 'created' | 'updated' | 'unchanged';
  object: Stored<'objects'>;
}

/** What is kept beside a body. Whatever is left out stays as it is. */
export type Beside = Partial<Pick<StoredObject, 'applications' | 'places' | 'adopt' | 'edited'>>;

/** The one way in which an object is stored. */
export function saveObject(transaction: Transaction, admitted: Admitted, beside: Beside = {}): Saved {
  const { draft, applyId, now } = transaction;
  const { key, plural, claim } = admitted;
  const existing = draft.get('objects', key);
  const body = withTaintTimes(admitted.body, existing?.body, now);

  if (existing && sameJson(existing.body, body)) {
    const ownership = claim ? recordOwnership(transaction, existing, body, claim) : existing.ownership;
    const row = { ...existing, ownership, ...beside };
    return { outcome: 'unchanged', object: sameJson(existing, row) ? existing : draft.put('objects', row) };
  }

  const ownership = recordOwnership(transaction, existing, body, claim);
  // Server metadata says that the body came from a cluster, unless it is this hub's own, read and sent back.
  const exported = existing && admitted.uid === existing.uid ? existing.exported : admitted.readFromServer;
  const namespaceScoped = transaction.caller.namespaces ? true : existing?.namespaceScoped;
  const written = {
    body,
    plural,
    applyId,
    atomic: transaction.atomic,
    ownership,
    exported,
    namespaceScoped,
    changedAfter: draft.version,
    ...beside,
  };
  if (!existing) {
    // While a deletion is held, its copies still run. Under the same UID they need no write to be wanted again.
    const revoked = draft.find('deletions', 'template', key).findLast(({ deferred }) => deferred);
    if (revoked) draft.delete('deletions', revoked.templateUid);
    const uid = revoked?.templateUid ?? uuid();
    return {
      outcome: 'created',
      object: draft.put('objects', { key, uid, generation: 1, createdAt: now, applications: [], ...written }),
    };
  }
  const isNewGeneration = !sameJson(omit(existing.body, ['metadata']), omit(body, ['metadata']));
  return {
    outcome: 'updated',
    object: draft.put('objects', {
      ...existing,
      ...written,
      generation: existing.generation + Number(isNewGeneration),
    }),
  };
}

/** The one way in which an object is deleted. For a template it leaves the scheduler the order to remove it from members. */
export function deleteObject(
  { draft, since, orphan, prunes, atomic, manager }: Transaction,
  object: StoredObject,
  by: Deletion['by'] = prunes ? 'prune' : 'name',
): void {
  requireDeletable(object);
  draft.delete('objects', object.key);
  if (!isTemplate(object)) return orphanPlacements(draft, object.key, since);
  const { key, uid, applications, body } = object;
  draft.put('deletions', {
    template: key,
    templateUid: uid,
    applications,
    protected: isProtected(body),
    protection: protectionOf(body),
    by,
    byHelm: (/^helm\b/i.test(manager) && isHelmManaged(body)) || undefined,
    orphan,
    atomic,
  });
}

/** Notes when a policy went, since a policy that is written with or after that takes over what it had placed. */
function orphanPlacements(draft: Draft, policy: string, at: number): void {
  for (const binding of draft.find('bindings', 'policy', policy)) {
    const placements = binding.placements.map((one) =>
      one.policy === policy ? { ...one, orphanedAt: one.orphanedAt ?? at } : one,
    );
    draft.put('bindings', { ...binding, placements });
  }
}
