import { useQueryClient } from '@tanstack/react-query';
import { isOutage } from '../hub/live.ts';
import { Notice } from '../components/text.tsx';
import { duration, useNow } from '../components/time.tsx';
import { localTime } from '../components/wording.ts';

/** Several turns of the slowest question. */
const staleAfterMs = 8000;

export interface Staleness {
  /** Why there is no news. Absent if the hub is just silent. */
  cause?: string;
  /** Of the oldest answer on the page. */
  since: number;
  ageMs: number;
}

/** Nothing while all that the page shows is current. */
export function useStaleness(): Staleness | undefined {
  const now = useNow();
  const states = useQueryClient()
    .getQueryCache()
    .findAll({ queryKey: ['live'], type: 'active' })
    .map(({ state }) => state)
    .filter(({ data, error }) => data !== undefined && (!error || isOutage(error)));
  const since = Math.min(now, ...states.map(({ dataUpdatedAt }) => dataUpdatedAt));
  const cause = states.find(({ error }) => error)?.error?.message;
  return cause !== undefined || now - since > staleAfterMs ? { cause, since, ageMs: now - since } : undefined;
}

export function StaleNotice({ cause, since, ageMs }: Staleness) {
  return (
    <Notice tone="Failing">
      <strong>This data is stale.</strong> It is from {localTime(new Date(since))}
      {/* A screen reader would read the alert out again every second. */}
      <span aria-hidden>, {duration(ageMs)} ago</span>, and the page keeps trying.{' '}
      {cause ?? 'The hub is not answering.'}
    </Notice>
  );
}
