import { kindKey, type ObjectRef } from '@flotilla/core';
import { MemberError } from '../member/connection.ts';

/**
 * Keeps creates out of a namespace or a CRD between the check that it is empty and its deletion, which would take them
 * along. Whichever of the two comes second is told to try again. A container is a namespace's name or a kind's key.
 */
export class Containers {
  readonly #creates = new Map<string, number>();
  readonly #closed = new Set<string>();

  async createIn<T>(ref: ObjectRef, create: () => Promise<T>): Promise<T> {
    const containers = [ref.namespace, kindKey(ref)];
    if (containers.some((container) => this.#closed.has(container))) {
      throw new MemberError('Its namespace or definition is being removed', 503, { neverSent: true });
    }
    const count = (change: number) => {
      for (const container of containers) {
        const creates = (this.#creates.get(container) ?? 0) + change;
        if (creates === 0) this.#creates.delete(container);
        else this.#creates.set(container, creates);
      }
    };
    count(1);
    return create().finally(() => count(-1));
  }

  async whileClosed<T>(container: string, remove: () => Promise<T>): Promise<T> {
    if (this.#creates.has(container))
      throw new MemberError('Objects are being created in it', 503, { neverSent: true });
    this.#closed.add(container);
    return remove().finally(() => this.#closed.delete(container));
  }
}
