import { v4 as uuid } from 'uuid';
import { hubKeys } from '../layout.ts';
import { releaseLease } from '../redis/release-lease.ts';
import type { Nodes } from '../redis/nodes.ts';
import { script } from '../redis/script.ts';

export type LeaseOutcome = 'kept' | 'taken' | 'refused';

/**
 * Renews the leader's lease, or takes it if it is free. The lease's value is a channel to which its holder subscribes.
 * With no subscriber there, the holder is dead and the lease is taken at once, provided that Redis counts the caller's.
 *
 * KEYS: lease
 * ARGV: the caller's channel, ms to hold it
 */
const acquireOrRenew = script<0 | 1>(`
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then
  local listeners = redis.pcall('PUBSUB', 'NUMSUB', holder, ARGV[1])
  if listeners[2] ~= 0 or listeners[4] == 0 then return 0 end
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
`);

/** Elects the leading hub. The fence is not this lease but the `leaders` row, which a leader's commits check. */
export class LeaderLease {
  /** The holder must subscribe to this channel for as long as it lives. */
  readonly channel = `${hubKeys.lease}:${uuid()}`;
  #identity: string | undefined;

  constructor(private readonly nodes: Nodes) {}

  /**
   * A lease that ran out during a long round counts as kept, since the `leaders` row tells whether another hub has led.
   * After any server has changed it counts as taken: that server may lack the leader's last writes.
   */
  async acquireOrRenew(ms: number): Promise<LeaseOutcome> {
    const isHeld = await acquireOrRenew(this.nodes.home, [hubKeys.lease], [this.channel, Math.round(ms)]);
    const last = this.#identity;
    this.#identity = isHeld ? this.nodes.identity : undefined;
    if (!isHeld) return 'refused';
    return this.#identity === last ? 'kept' : 'taken';
  }

  async release(): Promise<void> {
    await releaseLease(this.nodes.home, [hubKeys.lease], [this.channel]);
  }
}
