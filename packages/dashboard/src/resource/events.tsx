import type { ObjectEvent, ObjectRef } from '@flotilla/core';
import { List } from '../components/lists.tsx';
import { Loaded } from '../components/loaded.tsx';
import { Mark, type Tone } from '../components/marks.tsx';
import { Message, Section } from '../components/text.tsx';
import { Ago } from '../components/time.tsx';
import { useLive } from '../hub/live.ts';

const tones: Record<ObjectEvent['reason'], Tone> = {
  Applied: 'Healthy',
  Failed: 'Failing',
  Removed: 'Neutral',
  Left: 'Held',
};

function EventList({ events }: { events: ObjectEvent[] }) {
  if (events.length === 0) return <p className="muted loading">None in the last hour.</p>;
  return (
    <List items={events} first={8}>
      {({ id, reason, message, count, lastAt }) => (
        <li key={id} className="event">
          <Mark tone={tones[reason]} label={reason} />
          <span>
            <Message text={message} /> {count > 1 && <span className="muted">× {count}</span>}
          </span>
          <span className="muted">
            <Ago time={lastAt} />
          </span>
        </li>
      )}
    </List>
  );
}

export function Events({ object, cluster }: { object: ObjectRef; cluster?: string }) {
  const events = useLive(['events', object], (hub) => hub.dashboard.events(object), 2000);
  return (
    <Section title="Events">
      <Loaded query={events}>
        {(all) => <EventList events={all.filter((one) => one.cluster === (cluster ?? one.cluster))} />}
      </Loaded>
    </Section>
  );
}
