import { displayStates, type DisplayState } from '@flotilla/core';
import type { ReactNode } from 'react';

/** Each tone has both a colour and a shape, so that a reader can rely on either. */
export type Tone = DisplayState | 'Neutral';

export type Tally = Partial<Record<Tone, number>>;

const shapes: Record<Tone, string> = {
  Failing: 'M4.5 4.5l7 7m0-7l-7 7',
  Unknown: 'M5.5 6a2.5 2.5 0 1 1 3.7 2.2C8.4 8.6 8 9 8 9.8M8 12.5v.1',
  Drifted: 'M3.5 6h9M3.5 10h9M10.2 3l-4.4 10',
  Held: 'M6 4v8M10 4v8',
  Progressing: 'M3.5 8h9M9 4.5L12.5 8 9 11.5',
  Healthy: 'M3.5 8.5l3 3 6-7',
  Neutral: 'M5 8h6',
};

const tones: Tone[] = [...displayStates, 'Neutral'];

export function Shape({ tone }: { tone: Tone }) {
  return (
    <svg className="shape" viewBox="0 0 16 16" aria-hidden>
      <path d={shapes[tone]} />
    </svg>
  );
}

/** A shape without text, for where the text beside it says the same or there is no room. */
export function Mark({ tone, label = tone }: { tone: Tone; label?: string }) {
  return (
    <span className="mark" data-tone={tone} role="img" aria-label={label} title={label}>
      <Shape tone={tone} />
    </span>
  );
}

export function Badge({ tone, children = tone }: { tone: Tone; children?: ReactNode }) {
  return (
    <span className="badge" data-tone={tone}>
      <Shape tone={tone} />
      {children}
    </span>
  );
}

/** A copy's state. A copy that is healthy without running, because the user asked for that, reads Resting. */
export function StateBadge({ state, resting }: { state: DisplayState; resting?: boolean }) {
  return <Badge tone={state}>{resting ? 'Resting' : state}</Badge>;
}

export function tallyOf(all: readonly Tone[]): Tally {
  const tally: Tally = {};
  for (const tone of all) tally[tone] = (tally[tone] ?? 0) + 1;
  return tally;
}

/** `2 failing, 98 healthy` */
export function describeTally(tally: Tally): string {
  const parts = displayStates.flatMap((one) =>
    tally[one] ? `${tally[one].toLocaleString('en')} ${one.toLowerCase()}` : [],
  );
  return parts.join(', ');
}

/** A stacked bar. Screen readers skip it, since the text beside it gives the same counts. */
export function Bar({ tally }: { tally: Tally }) {
  return (
    <span className="bar" aria-hidden>
      {tones.map(
        (tone) => Boolean(tally[tone]) && <span key={tone} data-tone={tone} style={{ flexGrow: tally[tone] }} />,
      )}
    </span>
  );
}
