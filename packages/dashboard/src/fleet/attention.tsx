import { count, type FleetSummary } from '@flotilla/core';
import { List } from '../components/lists.tsx';
import { Badge } from '../components/marks.tsx';
import { Notice, Section } from '../components/text.tsx';
import { withLocalTimes } from '../components/wording.ts';
import { RetryAction } from '../incidents/retry.tsx';
import { Link } from '../routing.tsx';
import { attentionItems } from './attention-items.ts';

export function Attention({ fleet }: { fleet: FleetSummary }) {
  const items = attentionItems(fleet);
  const unlisted = fleet.troubles.count - fleet.troubles.some.length;
  if (items.length === 0) return <Notice tone="Healthy">Nothing needs attention.</Notice>;
  const total = count(items.length + unlisted, 'item') + (unlisted > 0 ? `; flotilla status lists them all` : '');
  return (
    <Section title="Needs attention" aside={<span className="muted">{total}</span>}>
      <List items={items} first={5}>
        {({ state, label, subject, where, reason, url, retry }) => (
          <li key={`${label} ${url} ${subject} ${where}`} className="attention-item">
            <Badge tone={state}>{label}</Badge>
            <span>
              <Link href={url}>{subject}</Link> <span className="muted">{where}</span>
            </span>
            <span className="reason" title={withLocalTimes(reason)}>
              {withLocalTimes(reason)}
            </span>
            {retry && <RetryAction {...retry} />}
          </li>
        )}
      </List>
    </Section>
  );
}
