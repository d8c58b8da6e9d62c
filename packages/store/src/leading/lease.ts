import { v4 as uuid } from 'uuid';
import { hubKeys } from '../layout.ts';
import { releaseLease } from '../redis/release-lease.ts';
import type { Nodes } from '../redis/nodes.ts';
import { acquireOrRenew, type LeaseOutcome } from './acquire-or-renew.ts';

/** Says which hub should lead. It stops nobody: the fence is the `leaders` row, which each of a leader's commits checks. */
export class LeaderLease {
  /** The holder must listen here for as long as it lives. */
  readonly channel = `${hubKeys.lease}:${uuid()}`;
  #identity: string | undefined;

  constructor(private readonly nodes: Nodes) {}

  /** Once any server has changed, the lease counts as newly taken, since that may lack the holder's last writes. */
  async acquireOrRenew(ms: number): Promise<LeaseOutcome> {
    const outcome = await acquireOrRenew(this.nodes.home, [hubKeys.lease], [this.channel, Math.round(ms)]);
    const last = this.#identity;
    this.#identity = this.nodes.identity;
    return outcome === 'kept' && this.#identity !== last ? 'taken' : outcome;
  }

  async release(): Promise<void> {
    await releaseLease(this.nodes.home, [hubKeys.lease], [this.channel]);
  }
}
