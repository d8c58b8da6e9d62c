import { kinds, messageOf, pathOf, type HubIdentity } from '@flotilla/core';
import { hasStatus, type Requester } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { accountName, hubKeyAnnotation, lease, namespaceManifest, ownNamespace, joinObjectOf } from './account.ts';
import { isRefusal, systemNamespace, type JoinObject } from './account.ts';
import { findClaims, findJoinObjects, keyIdOf, otherHubFault, type FoundObject } from './find-objects.ts';
import { deleteObjects, type Left } from './leave.ts';

export interface AgentLocation {
  /** Set if the agent is namespace-scoped. */
  namespaces?: string[];
  podNamespace?: string;
}

/**
 * A pull agent creates no account that another hub of the same name could notice, so it claims the cluster with a
 * Lease. A namespace-scoped agent creates one in each of its namespaces. Any other agent creates just one.
 */
export class ClusterClaim {
  #held: JoinObject[] = [];
  readonly #places: string[];

  constructor(
    private readonly connection: Requester,
    private readonly hub: HubIdentity,
    private readonly location: AgentLocation,
  ) {
    const { namespaces, podNamespace } = location;
    this.#places = namespaces ?? [...new Set([podNamespace ?? systemNamespace, systemNamespace, ownNamespace])];
  }

  /** Throws if another hub of this name has the cluster. If no Lease can be created, returns the cluster's refusal. */
  async make(takeOver: boolean): Promise<string | undefined> {
    const existing = await this.#findExisting();
    const own = existing.filter(({ keyId }) => keyId === this.hub.keyId);
    const claims = own.filter(({ role }) => role === 'claim');
    const open = this.#places.filter((place) => !claims.some(({ namespace }) => namespace === place));
    const isComplete = this.location.namespaces ? open.length === 0 : claims.length > 0;
    if (takeOver) await deleteObjects(this.connection, this.#foreign(existing));
    if (takeOver || !isComplete) this.#refuseOtherHubs(takeOver ? await this.#findExisting() : existing);

    const { made, refusal } = await this.#create(isComplete ? [] : open);
    try {
      // Of two hubs that claim at once, at least one sees the other now.
      if (!isComplete) this.#refuseOtherHubs(await this.#findExisting());
    } catch (error) {
      await deleteObjects(this.connection, made);
      throw error;
    }
    this.#held = [...claims, ...made];
    // Tokens are left over from push mode, and the hub no longer uses them.
    const tokens = own.filter(({ role }) => role === 'token');
    await deleteObjects(this.connection, tokens);
    return this.#held.length > 0 ? undefined : refusal;
  }

  /** True once someone has deleted the Lease, as a hub that takes the cluster over does. */
  async isLost(): Promise<boolean> {
    const [first] = this.#held;
    return first !== undefined && keyIdOf(await this.connection.get(first.path)) !== this.hub.keyId;
  }

  #findExisting(): Promise<FoundObject[]> {
    const namespaces = [...new Set([...this.#places, systemNamespace, ownNamespace])];
    return findJoinObjects({ connection: this.connection, hubName: this.hub.name, namespaces });
  }

  #foreign(existing: FoundObject[]): FoundObject[] {
    return existing.filter(({ keyId }) => keyId !== undefined && keyId !== this.hub.keyId);
  }

  #refuseOtherHubs(existing: FoundObject[]): void {
    const [other] = this.#foreign(existing);
    if (other) throw otherHubFault(this.hub.name, other, 'join with --take-over and let the agent delete that');
  }

  async #create(places: string[]): Promise<{ made: JoinObject[]; refusal?: string }> {
    const made: JoinObject[] = [];
    let refusal;
    for (const namespace of places) {
      try {
        made.push(await this.#createIn(namespace));
        if (!this.location.namespaces) break;
      } catch (error) {
        if (!isRefusal(error) && !hasStatus(error, 404, 409)) throw error;
        refusal ??= messageOf(error);
      }
    }
    return { made, refusal };
  }

  async #createIn(namespace: string): Promise<JoinObject> {
    const { connection, hub } = this;
    const name = accountName(hub.name);
    const object = joinObjectOf(lease, { namespace, name });
    if (namespace === ownNamespace && !(await connection.get(pathOf(kinds.namespace, { name: namespace }))))
      await connection.send({ method: 'POST', path: pathOf(kinds.namespace), body: namespaceManifest(namespace) });
    const metadata = { name, annotations: { [hubKeyAnnotation]: hub.keyId } };
    const body = { apiVersion: `${lease.group}/v1`, kind: lease.kind, metadata, spec: { holderIdentity: hub.keyId } };
    await connection
      .send({ method: 'POST', path: pathOf(lease, { namespace }), body })
      .catch(async (error: unknown) => {
        // Another agent with the same config may have been first.
        if (!hasStatus(error, 409) || keyIdOf(await connection.get(object.path)) !== hub.keyId) throw error;
      });
    return object;
  }
}

/** Deletes a pull agent's Leases, so that another hub of its name may join. */
export async function releaseCluster({ connection, hubName, namespaces }: Member): Promise<Left> {
  try {
    const claims = await findClaims({ connection, hubName, namespaces: namespaces ?? [systemNamespace, ownNamespace] });
    const ofHubs = claims.filter(({ keyId }) => keyId !== undefined);
    return await deleteObjects(connection, ofHubs);
  } catch (error) {
    return leaseLeftBehind(hubName, messageOf(error));
  }
}

export function leaseLeftBehind(hubName: string, reason: string): Left {
  return [{ object: `The agent's Lease ${accountName(hubName)}`, reason }];
}
