import { kinds, messageOf, pathOf, type HubIdentity } from '@flotilla/core';
import type { Answer } from '@flotilla/store';
import { hasStatus, type Requester } from '../member/connection.ts';
import type { Member } from '../member/member.ts';
import { accountName, hubKeyAnnotation, lease, namespaceManifest, ownNamespace, partOf } from './account.ts';
import { isRefusal, systemNamespace, type Part } from './account.ts';
import { findClaims, footprintOf, keyIdOf, otherHubFault, type Trace } from './find-objects.ts';
import { removeParts } from './leave.ts';

/** Where a pull agent runs. */
export interface Whereabouts {
  /** Those to which it is confined. */
  namespaces?: string[];
  podNamespace?: string;
}

/**
 * A pull agent makes no account by which other hubs of its name could notice it, so it makes a Lease. A confined agent
 * makes one in each of its namespaces, and any other makes one in all.
 */
export class ClusterClaim {
  #held: Part[] = [];
  readonly #places: string[];

  constructor(
    private readonly connection: Requester,
    private readonly hub: HubIdentity,
    private readonly where: Whereabouts,
  ) {
    const { namespaces, podNamespace } = where;
    this.#places = namespaces ?? [...new Set([podNamespace ?? systemNamespace, systemNamespace, ownNamespace])];
  }

  /** Throws if another hub of this name has the cluster. Gives the cluster's refusal if it takes no Lease anywhere. */
  async make(takeOver: boolean): Promise<string | undefined> {
    const traces = await this.#look();
    const own = traces.filter(({ keyId }) => keyId === this.hub.keyId);
    const claims = own.filter(({ role }) => role === 'claim');
    const open = this.#places.filter((place) => !claims.some(({ namespace }) => namespace === place));
    const isComplete = this.where.namespaces ? open.length === 0 : claims.length > 0;
    if (takeOver) await removeParts(this.connection, this.#foreign(traces));
    if (takeOver || !isComplete) this.#refuseRivals(takeOver ? await this.#look() : traces);

    const { made, refusal } = await this.#create(isComplete ? [] : open);
    try {
      // Of two hubs that claim at once, at least one sees the other now.
      if (!isComplete) this.#refuseRivals(await this.#look());
    } catch (error) {
      await removeParts(this.connection, made);
      throw error;
    }
    this.#held = [...claims, ...made];
    // These are from push mode, and the hub no longer holds them.
    await removeParts(
      this.connection,
      own.filter(({ role }) => role === 'token'),
    );
    return this.#held.length > 0 ? undefined : refusal;
  }

  /** True once someone has deleted the Lease, as a hub that takes the cluster over does. */
  async isLost(): Promise<boolean> {
    const [first] = this.#held;
    return first !== undefined && keyIdOf(await this.connection.get(first.path)) !== this.hub.keyId;
  }

  #look(): Promise<Trace[]> {
    const namespaces = [...new Set([...this.#places, systemNamespace, ownNamespace])];
    return footprintOf({ connection: this.connection, hubName: this.hub.name, namespaces });
  }

  #foreign(traces: Trace[]): Trace[] {
    return traces.filter(({ keyId }) => keyId !== undefined && keyId !== this.hub.keyId);
  }

  #refuseRivals(traces: Trace[]): void {
    const [rival] = this.#foreign(traces);
    if (rival) throw otherHubFault(this.hub.name, rival, 'join with --take-over and let the agent delete that');
  }

  async #create(places: string[]): Promise<{ made: Part[]; refusal?: string }> {
    const made: Part[] = [];
    let refusal;
    for (const namespace of places) {
      try {
        made.push(await this.#createIn(namespace));
        if (!this.where.namespaces) break;
      } catch (error) {
        if (!isRefusal(error) && !hasStatus(error, 404, 409)) throw error;
        refusal ??= messageOf(error);
      }
    }
    return { made, refusal };
  }

  async #createIn(namespace: string): Promise<Part> {
    const { connection, hub } = this;
    const name = accountName(hub.name);
    const part = partOf(lease, { namespace, name });
    if (namespace === ownNamespace && !(await connection.get(pathOf(kinds.namespace, { name: namespace }))))
      await connection.send({ method: 'POST', path: pathOf(kinds.namespace), body: namespaceManifest(namespace) });
    const metadata = { name, annotations: { [hubKeyAnnotation]: hub.keyId } };
    const body = { apiVersion: `${lease.group}/v1`, kind: lease.kind, metadata, spec: { holderIdentity: hub.keyId } };
    await connection
      .send({ method: 'POST', path: pathOf(lease, { namespace }), body })
      .catch(async (error: unknown) => {
        // Another agent with the same config may have been first.
        if (!hasStatus(error, 409) || keyIdOf(await connection.get(part.path)) !== hub.keyId) throw error;
      });
    return part;
  }
}

/** Deletes a pull agent's Leases, so that another hub of its name may join. */
export async function releaseCluster({ connection, hubName, namespaces }: Member): Promise<Answer<'leave'>> {
  try {
    const claims = await findClaims({ connection, hubName, namespaces: namespaces ?? [systemNamespace, ownNamespace] });
    const ofHubs = claims.filter(({ keyId }) => keyId !== undefined);
    return { left: await removeParts(connection, ofHubs) };
  } catch (error) {
    return { left: leaseLeftBehind(hubName, messageOf(error)) };
  }
}

export function leaseLeftBehind(hubName: string, reason: string): Answer<'leave'>['left'] {
  return [{ object: `The agent's Lease ${accountName(hubName)}`, reason }];
}
