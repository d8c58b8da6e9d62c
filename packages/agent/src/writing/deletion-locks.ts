import { kindKey, type ObjectRef } from '@flotilla/core';
import { MemberError } from '../member/connection.ts';

/**
 * Blocks creates in a Namespace or of a CRD between the check that it is empty and its deletion, which would delete the
 * new objects too. Whichever of the two comes second is retried. A lock's name is a namespace or a kind's key.
 */
export class DeletionLocks {
  /** For each create in flight, the locks that it depends on. */
  readonly #creates = new Set<string[]>();
  readonly #locked = new Set<string>();

  async guardCreate<T>(ref: ObjectRef, create: () => Promise<T>): Promise<T> {
    const locks = [ref.namespace, kindKey(ref)];
    if (locks.some((lock) => this.#locked.has(lock))) {
      throw new MemberError('Its namespace or definition is being removed', 503, { neverSent: true });
    }
    this.#creates.add(locks);
    return create().finally(() => this.#creates.delete(locks));
  }

  async whileLocked<T>(lock: string, remove: () => Promise<T>): Promise<T> {
    const isInUse = [...this.#creates].some((locks) => locks.includes(lock));
    if (isInUse) throw new MemberError('Objects are being created in it', 503, { neverSent: true });
    this.#locked.add(lock);
    return remove().finally(() => this.#locked.delete(lock));
  }
}
