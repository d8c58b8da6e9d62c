import { Signal, useSignal } from '../signal.ts';
import { Shape, type Tone } from './marks.tsx';
import { Message } from './text.tsx';

const shownMs = 6000;

const latest = new Signal<{ tone: Tone; text: string } | undefined>(undefined);

/** Shows the outcome of an action. A failure stays until it is dismissed. */
export function announce(tone: 'Healthy' | 'Failing', text: string): void {
  const announcement = { tone, text };
  latest.set(announcement);
  if (tone === 'Healthy') setTimeout(() => latest.value === announcement && latest.set(undefined), shownMs);
}

export function Announcements() {
  const announcement = useSignal(latest);
  return (
    <div className="announcements" aria-live="polite">
      {announcement && (
        <div className="notice" data-tone={announcement.tone}>
          <Shape tone={announcement.tone} />
          <div className="message">
            <Message text={announcement.text} />
          </div>
          <button onClick={() => latest.set(undefined)}>Dismiss</button>
        </div>
      )}
    </div>
  );
}
