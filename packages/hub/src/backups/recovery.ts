import { timestamp } from '@flotilla/core';
import { markUnobserved } from '@flotilla/scheduler';
import type { Draft, Reader } from '@flotilla/store';
import { recordEntry } from '../access/audit.ts';
import { countUnconfirmed } from './unconfirmed.ts';
import { accessTables, memberStatesOf, markTokensUnconfirmed, reconnectMembers } from './credentials.ts';
import { pauseFleet } from './pause.ts';

/**
 * Treats a store that has gone back in time as a backup that has just been restored.
 * @param mirror This hub's in-memory state from before the loss. undefined unless it has seen every revocation.
 */
export function recoverStore(draft: Draft, mirror: Reader | undefined, now: number): void {
  const lastChangeAt = lastAuditedAt(draft);
  if (mirror) for (const table of accessTables) draft.copyTable(table, mirror);
  else markTokensUnconfirmed(draft);
  reconnectMembers(draft, mirror ? memberStatesOf(mirror) : []);

  const { tokens, clusters } = countUnconfirmed(draft, now);
  const reason = [
    'Redis went back in time, and the clusters may be ahead of it.',
    lastChangeAt > 0 && `The last change by a user that it has is of ${timestamp(lastChangeAt)}.`,
    'Apply again what is missing, and check flotilla status --drift.',
    tokens + clusters > 0 && 'Its tokens and pull agents work once flotilla token confirm has been run.',
  ];
  pauseFleet(draft, { now, asOf: lastChangeAt, reason: reason.filter(Boolean).join(' ') });
  markUnobserved(draft);
  recordEntry(draft, {
    time: new Date(now).toISOString(),
    token: '(hub)',
    action: 'suspend',
    outcome: 'done',
    reason: 'Redis went back in time',
    objects: [{ group: 'flotilla.dev', kind: 'Suspension', namespace: '', name: 'all', change: 'created' }],
  });
}

/** 0 if the audit log has no change. */
function lastAuditedAt(reader: Reader): number {
  const changes = reader.all('audit').filter(({ entry }) => entry.outcome === 'done');
  return changes.reduce((latest, { entry }) => Math.max(latest, Date.parse(entry.time)), 0);
}
