import { builtInKinds, isKind, kindDefinedBy, kinds, pathOf, type KindInfo } from '@flotilla/core';
import { unlessStatus, type MemberConnection } from './connection.ts';

/** Discovery may be read many times a second, and a CRD can be large. */
const freshForMs = 30_000;

/** Discovery says that a custom resource has a scale subresource, but only its CRD names the replicas field. */
export class Scales {
  readonly #known = new Map<string, { readAt: number; scales: KindInfo['scales'] }>();

  constructor(private readonly connection: MemberConnection) {}

  /** Throws rather than guess, since a kind that seems to have no replicas is not divided among clusters. */
  async of(kind: KindInfo): Promise<KindInfo['scales']> {
    if (builtInKinds.some((builtIn) => isKind(builtIn, kind))) return undefined;
    const name = `${kind.plural}.${kind.group}`;
    const known = this.#known.get(name);
    if (known && performance.now() - known.readAt < freshForMs) return known.scales;
    const request = { method: 'GET', path: pathOf(kinds.crd, { name }), urgent: true } as const;
    // The kinds of an aggregated API server have no CRD, and a restricted account may not read any.
    const crd = await this.connection.send(request).catch(unlessStatus(403, 404));
    const scales = crd && kindDefinedBy(crd)?.scales;
    this.#known.set(name, { readAt: performance.now(), scales });
    return scales;
  }
}
