import { Fault } from '@flotilla/core';

/** What one server says of itself. */
export interface ServerFacts {
  info: string;
  /** The settings that `CONFIG GET` returned. Managed services refuse that command. */
  config: ReadonlyMap<string, string>;
  /** The server confirms a sync of its disk by `WAITAOF`, which came with Redis 7.2. */
  confirmsSync: boolean;
}

/** What a server can do to keep a write. */
export interface Safeguards {
  /** How many replicas are online. A replica that is still copying the data does not count. */
  replicas: number;
  /** The server syncs before it answers, or syncs later and can be waited for, or else there is a problem. */
  disk: 'syncsFirst' | 'confirms' | { problem: string };
  /** The server does not show whether it evicts keys. */
  mayEvict: boolean;
}

/** What the operator has asked for. */
export interface DurabilityOptions {
  /** How many replicas must have a write. If absent, one, whenever Redis has any. */
  replicas?: number;
  /** Acknowledge a write even where neither a replica nor the disk can be waited for. */
  acceptsLoss?: boolean;
}

const fieldOf = (info: string, name: string) => new RegExp(`^${name}:(.*?)\r?$`, 'm').exec(info)?.[1];

function diskOf({ info, config, confirmsSync }: ServerFacts): Safeguards['disk'] {
  const both = 'Set appendonly yes and appendfsync always';
  if (fieldOf(info, 'aof_enabled') !== '1' && config.get('appendonly') !== 'yes')
    return { problem: `Redis reports no append-only file. ${both}` };
  const fsync = config.get('appendfsync');
  const pausesSync = config.get('no-appendfsync-on-rewrite') === 'yes';
  if (fsync === 'always' && !pausesSync) return 'syncsFirst';
  if (fsync !== 'no' && confirmsSync) return 'confirms';
  if (!fsync) return { problem: 'Redis neither shows its appendfsync nor confirms a sync. Allow CONFIG GET' };
  const advice = fsync === 'always' ? 'no-appendfsync-on-rewrite no' : 'appendfsync always';
  return { problem: `Redis answers before its disk has a change. Set ${advice}` };
}

/** Refuses a Redis that evicts keys. */
export function safeguardsOf(facts: ServerFacts): Safeguards {
  const { info, config } = facts;
  const eviction = fieldOf(info, 'maxmemory_policy') ?? config.get('maxmemory-policy');
  if (eviction && eviction !== 'noeviction')
    throw new Fault('BadRequest', `This Redis may evict keys (maxmemory-policy ${eviction}). Set it to noeviction.`);
  const copying = info.match(/^slave\d+:.*state=(?!online)/gm)?.length ?? 0;
  return {
    replicas: Number(fieldOf(info, 'connected_slaves') ?? 0) - copying,
    disk: diskOf(facts),
    mayEvict: !eviction,
  };
}

export function replicasToAwait({ replicas }: Safeguards, options: DurabilityOptions): number {
  return options.replicas ?? Math.min(replicas, 1);
}

/** Why a write could be lost despite waiting, and what to do about it. undefined if it could not be lost. */
export function riskOf(safeguards: Safeguards, options: DurabilityOptions): string | undefined {
  const { disk, mayEvict } = safeguards;
  if (mayEvict) return 'Redis does not show its maxmemory-policy, so it may evict keys. Allow INFO or CONFIG GET';
  if (typeof disk === 'string' || replicasToAwait(safeguards, options) > 0) return undefined;
  return `${disk.problem}, or ${options.replicas === 0 ? 'let the hub wait for a replica' : 'give it a replica'}`;
}
