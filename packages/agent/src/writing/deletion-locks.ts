import { kindKey, type ObjectRef } from '@flotilla/core';
import { MemberError } from '../member/connection.ts';

/**
 * Blocks creates in a Namespace or of a CRD between the check that it is empty and its deletion, which would delete the
 * new objects too. Whichever of the two comes second is retried. A lock is named by the namespace, or by the kind's
 * key.
 */
export class DeletionLocks {
  readonly #creates = new Map<string, number>();
  readonly #locked = new Set<string>();

  async guardCreate<T>(ref: ObjectRef, create: () => Promise<T>): Promise<T> {
    const locks = [ref.namespace, kindKey(ref)];
    if (locks.some((lock) => this.#locked.has(lock))) {
      throw new MemberError('Its namespace or definition is being removed', 503, { neverSent: true });
    }
    const count = (change: number) => {
      for (const lock of locks) {
        const creates = (this.#creates.get(lock) ?? 0) + change;
        if (creates === 0) this.#creates.delete(lock);
        else this.#creates.set(lock, creates);
      }
    };
    count(1);
    return create().finally(() => count(-1));
  }

  async whileLocked<T>(lock: string, remove: () => Promise<T>): Promise<T> {
    if (this.#creates.has(lock)) throw new MemberError('Objects are being created in it', 503, { neverSent: true });
    this.#locked.add(lock);
    return remove().finally(() => this.#locked.delete(lock));
  }
}
