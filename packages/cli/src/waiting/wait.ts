import type { HubClient } from '@flotilla/client';
import { Fault, type ApplyResult, type FleetStatus, type ObjectRef, type FaultCode } from '@flotilla/core';
import { ActionRequired } from '../action-required.ts';
import { sanitize, printStderr, warn, canRedraw } from '../output/print.ts';
import { fetchBlockers } from './blockers.ts';
import { poll } from './poll.ts';
import { evaluateProgress, supersessions, type Progress } from './progress.ts';

export interface WaitFlags {
  /** The state to wait for. `true` means applied. */
  wait?: 'applied' | 'healthy' | boolean;
  timeout: number;
  maxUnreachable: number;
}

const logIntervalMs = 15_000;
const maxLines = 20;

interface WaitResult {
  status: FleetStatus;
  summary: string;
  /** Why the wait failed. The caller throws it after printing the results. */
  fault?: Fault;
}

/** On a terminal, one line that is rewritten. Elsewhere, a line now and then, so that a CI log shows what is slow. */
function progressDisplay() {
  const { stderr } = process;
  let lastAt = Date.now();
  return {
    show({ summary, outstanding }: Progress) {
      const line = sanitize(`${summary}. ${outstanding[0] ?? ''}`).replace(/\s+/g, ' ');
      if (canRedraw(stderr)) stderr.write(`\r\x1b[K${line.slice(0, (stderr.columns || 80) - 1)}`);
      else if (Date.now() - lastAt > logIntervalMs) {
        lastAt = Date.now();
        printStderr(line);
      }
    },
    clear: () => canRedraw(stderr) && stderr.write('\r\x1b[K'),
  };
}

function faultListing(code: FaultCode, heading: string, lines: string[]): Fault {
  const more = lines.length > maxLines ? [`and ${lines.length - maxLines} more; see flotilla status`] : [];
  return new Fault(code, [heading, ...lines.slice(0, maxLines), ...more].join('\n  '));
}

/** The hub's reply to the apply or delete. */
type Stored = Pick<ApplyResult, 'objects' | 'storedAt' | 'version'>;

/**
 * Waits until these objects have reached their clusters, or left them.
 * @param change If given, holds older than the change are ignored, and a later change to its objects ends the wait.
 */
export function waitFor(
  client: HubClient,
  objects: ObjectRef[],
  { wait, timeout, maxUnreachable }: WaitFlags,
  change?: Stored,
): Promise<WaitResult> {
  const progressOf = async (status: FleetStatus, signal: AbortSignal): Promise<Progress> => {
    const failures = supersessions(change?.objects ?? [], status);
    if (failures.length > 0)
      return { verdict: 'superseded', summary: 'Superseded', failures, outstanding: [], notes: [] };
    const blockers = await fetchBlockers(client, status, change?.storedAt ?? 0, signal);
    return evaluateProgress(status, maxUnreachable, wait === 'healthy', blockers);
  };
  return waitUntil(client, objects, timeout, progressOf, change?.version);
}

/** Polls the status of these objects, or of all objects, until `progressOf` stops saying "waiting". */
export async function waitUntil(
  client: HubClient,
  objects: ObjectRef[] | undefined,
  timeout: number,
  progressOf: (status: FleetStatus, signal: AbortSignal) => Progress | Promise<Progress>,
  since?: number,
): Promise<WaitResult> {
  const display = progressDisplay();
  const { status, progress } = await poll({
    timeout,
    minIntervalMs: 100,
    unreachableMessage: 'The hub has the change, but does not say how far it is.',
    async read(signal) {
      const status = await client.status({ objects, since, signal });
      return { status, progress: await progressOf(status, signal) };
    },
    isOver: (seen) => seen.progress.verdict !== 'waiting',
    show: (seen) => display.show(seen.progress),
  }).finally(display.clear);
  for (const note of progress.notes) warn(note);
  return { status, summary: progress.summary, fault: faultFor(progress) };
}

function faultFor({ verdict, failures, outstanding }: Progress): Fault | undefined {
  if (verdict === 'done') return undefined;
  if (verdict instanceof ActionRequired) return verdict;
  if (verdict === 'superseded')
    return faultListing('Conflict', 'This change was superseded by another before it was seen to work:', failures);
  if (verdict === 'failed') return faultListing('Invalid', 'The hub has the change, but it failed here:', failures);
  return faultListing('Timeout', 'Timed out. The hub has the change, and goes on trying:', [
    ...failures,
    ...outstanding,
  ]);
}
