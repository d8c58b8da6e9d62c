import { v4 as uuid } from 'uuid';
import { hubKeys } from '../layout.ts';
import { releaseLease } from '../redis/release-lease.ts';
import type { Nodes } from '../redis/nodes.ts';
import { acquireOrRenew, type LeaseOutcome } from './acquire-or-renew.ts';

/** Elects the leading hub. The fence is not this lease but the `leaders` row, which a leader's commits check. */
export class LeaderLease {
  /** The holder must subscribe to this channel for as long as it lives. */
  readonly channel = `${hubKeys.lease}:${uuid()}`;
  #identity: string | undefined;

  constructor(private readonly nodes: Nodes) {}

  /** After any server has changed, a kept lease counts as taken: that server may lack the leader's last writes. */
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
