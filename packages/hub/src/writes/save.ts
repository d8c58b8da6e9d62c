import { describeKey, formatPath, isProtected, omit, sameJson, someOf } from '@flotilla/core';
import { isTemplate } from '@flotilla/scheduler';
import type { Stored, StoredObject } from '@flotilla/store';
import { v4 as uuid } from 'uuid';
import type { Admitted } from './admit.ts';
import { recordOwnership } from './ownership.ts';
import type { Transaction } from './transaction.ts';

export interface Saved {
  outcome: 'created' | 'updated' | 'unchanged';
  object: Stored<'objects'>;
}

/** What is kept beside a body. Whatever is left out stays as it is. */
export type Beside = Partial<Pick<StoredObject, 'applications' | 'places' | 'adopt'>>;

/** The one way in which an object is stored. */
export function saveObject(transaction: Transaction, admitted: Admitted, beside: Beside = {}): Saved {
  const { draft, applyId, manager, now, warnings } = transaction;
  const { key, body, plural } = admitted;
  const existing = draft.get('objects', key);

  if (existing && sameJson(existing.body, body)) {
    const isSame = sameJson(existing, { ...existing, ...beside });
    return { outcome: 'unchanged', object: isSame ? existing : draft.put('objects', { ...existing, ...beside }) };
  }

  const { ownership, taken } = recordOwnership(existing?.ownership ?? [], manager, existing?.body, body);
  for (const { manager: other, paths } of taken) {
    warnings.push(`${describeKey(key)}: this replaces what ${other} set: ${someOf(paths.map(formatPath))}`);
  }
  // Server metadata says that the body came from a cluster, unless it is this hub's own, read and sent back.
  const exported = existing && admitted.uid === existing.uid ? existing.exported : admitted.readFromServer;
  const written = { body, plural, applyId, ownership, exported, ...beside };
  if (!existing) {
    return {
      outcome: 'created',
      object: draft.put('objects', { key, uid: uuid(), generation: 1, createdAt: now, applications: [], ...written }),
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
export function deleteObject({ draft, orphan }: Transaction, object: StoredObject): void {
  draft.delete('objects', object.key);
  if (!isTemplate(object)) return;
  const { key, uid, applications, body } = object;
  draft.put('deletions', { template: key, templateUid: uid, applications, protected: isProtected(body), orphan });
}
