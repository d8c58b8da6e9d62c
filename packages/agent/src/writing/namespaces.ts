import { kinds, pathOf } from '@flotilla/core';
import { fencedCreate } from '../fencing/fence.ts';
import { unlessForbidden, unlessStatus } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { marked } from '../member/ownership.ts';

/** Creates a member's missing namespaces. They get the hub's marks, so a Namespace template can take one over later. */
export class Namespaces {
  readonly #ensured = new Map<string, Promise<void>>();

  constructor(private readonly member: Member) {}

  ensure(name: string): Promise<void> {
    if (this.member.namespaces) return Promise.resolve();
    const ensured =
      this.#ensured.get(name) ??
      this.#create(name).catch((error: unknown) => {
        this.forget(name);
        throw error;
      });
    this.#ensured.set(name, ensured);
    return ensured;
  }

  forget(name: string): void {
    this.#ensured.delete(name);
  }

  async #create(name: string): Promise<void> {
    const { connection, hubName } = this.member;
    const path = pathOf(kinds.namespace, { name });
    // If the account may not read the namespace, assume that it exists. The write fails if it does not.
    if (await connection.get(path).catch((error: unknown) => unlessForbidden(error) ?? true)) return;
    const namespace = marked({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, hubName);
    await connection.send(fencedCreate(path, namespace)).catch(unlessStatus(409));
  }
}
