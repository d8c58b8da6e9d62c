import type { ObjectRef } from '../objects/identity.ts';
import type { Preview } from './confirmations.ts';
import type { ObjectRemoval } from './removals.ts';
import type { Drift } from './status.ts';

export interface SuspensionScope {
  scope: 'all' | 'cluster' | 'application';
  /** Empty for `all`. */
  name: string;
}

export interface SuspensionStatus extends SuspensionScope {
  /** RFC 3339. */
  since: string;
  /** Why the hub itself suspended the scope, in whole sentences. Absent if a user did. */
  reason?: string;
}

export function describeScope({ scope, name }: SuspensionScope): string {
  return scope === 'all' ? 'the whole fleet' : `the ${scope} ${name}`;
}

export function resumeCommand({ scope, name }: SuspensionScope): string {
  return `flotilla resume ${{ all: '--all', cluster: `--cluster ${name}`, application: `--app ${name}` }[scope]}`;
}

export interface SuspendResult {
  suspension: SuspensionStatus;
  /** The scope was suspended before this request. */
  already: boolean;
  /** The ready clusters whose agents may still write. Ask again until there are none. */
  pending: string[];
  /** The clusters that cannot acknowledge now. Their agents learn of the suspension before they write again. */
  unreachable: string[];
}

export interface ResumeResult extends Preview {
  lifted: SuspensionStatus[];
  /** The hand edits that are undone, with a Secret's values masked. */
  undone: (ObjectRef & { cluster: string; drift: Drift[] })[];
  /** The objects whose removal was waiting, data-bearing ones first. */
  removed: ObjectRemoval[];
  /** The objects in the scope that stay suspended, grouped by reason. */
  stillSuspended: { reason: string; objects: (ObjectRef & { cluster: string })[] }[];
  /** The resumed clusters whose hand edits are not known, because they cannot be reached. */
  unreachable: string[];
}
