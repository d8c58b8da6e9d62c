import type { HubClient } from '@flotilla/client';
import { Fault, sleep, type FleetStatus, type ObjectRef } from '@flotilla/core';
import type { WaitFlags } from '../flags.ts';
import { asText, complain } from '../output/print.ts';
import { judge, type Progress } from './progress.ts';

const shortestPauseMs = 100;
const quietMs = 15_000;
const mostLines = 20;

/** How long after the deadline the hub may still give its last answer. */
const graceMs = 5000;
const longestTimerMs = 2 ** 31 - 1;

export interface Waited {
  status: FleetStatus;
  summary: string;
  /** Why it did not end well, to be thrown once the results are printed. */
  fault?: Fault;
}

/** On a terminal, one line that is rewritten. Elsewhere, a line now and then, so that a CI log shows what is slow. */
function progressDisplay() {
  const { stderr } = process;
  let lastAt = Date.now();
  return {
    show({ summary, outstanding }: Progress) {
      const line = asText(`${summary}. ${outstanding[0] ?? ''}`).replace(/\s+/g, ' ');
      if (stderr.isTTY) stderr.write(`\r\x1b[K${line.slice(0, (stderr.columns || 80) - 1)}`);
      else if (Date.now() - lastAt > quietMs) {
        lastAt = Date.now();
        complain(line);
      }
    },
    clear: () => stderr.isTTY && stderr.write('\r\x1b[K'),
  };
}

function listed(heading: string, lines: string[]): string {
  const more = lines.length > mostLines ? [`and ${lines.length - mostLines} more; see flotilla status`] : [];
  return [heading, ...lines.slice(0, mostLines), ...more].join('\n  ');
}

/** Waits until these objects have reached their clusters, or left them. It rides out a restart of the hub. */
export async function waitFor(
  client: HubClient,
  objects: ObjectRef[],
  { wait, timeout, maxUnreachable }: WaitFlags,
): Promise<Waited> {
  const deadline = Date.now() + timeout;
  const display = progressDisplay();
  for (;;) {
    const askedAt = Date.now();
    const signal = AbortSignal.timeout(Math.min(Math.ceil(Math.max(deadline - askedAt, 0)) + graceMs, longestTimerMs));
    const status = await client.status({ objects, signal }).catch((error: unknown) => {
      const isAway = error instanceof Fault && error.code === 'ServiceUnavailable';
      if (isAway && Date.now() < deadline) return undefined;
      display.clear();
      if (!isAway) throw error;
      throw new Fault(
        'Timeout',
        `Timed out. The hub has the change, but does not say how far it is.\n${error.message}`,
      );
    });
    if (status) {
      const progress = judge(status, maxUnreachable, wait === 'healthy');
      if (progress.verdict !== 'waiting' || Date.now() >= deadline) {
        display.clear();
        for (const note of progress.notes) complain(`warning: ${note}`);
        return { status, summary: progress.summary, fault: faultFor(progress) };
      }
      display.show(progress);
    }
    // A large status is asked for less often, to leave the hub its time for the work.
    await sleep(Math.min(Math.max(shortestPauseMs, 5 * (Date.now() - askedAt)), 2000));
  }
}

function faultFor({ verdict, failures, outstanding }: Progress): Fault | undefined {
  if (verdict === 'done') return undefined;
  if (verdict === 'failed')
    return new Fault('Invalid', listed('The hub has the change, but it failed here:', failures));
  return new Fault(
    'Timeout',
    listed('Timed out. The hub has the change, and goes on trying:', [...failures, ...outstanding]),
  );
}
