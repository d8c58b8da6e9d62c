import { useQueryClient } from '@tanstack/react-query';
import { Notice } from '../components/text.tsx';
import { duration, useNow } from '../components/time.tsx';
import { localTime } from '../components/wording.ts';
import { isOutage } from '../hub/live.ts';

/** Two polling intervals of the slowest query. */
const staleAfterMs = 8000;

export interface Staleness {
  /** The last request's error. Absent if the hub has not answered at all. */
  cause?: string;
  /** When the oldest data on the page was fetched. */
  since: number;
  ageMs: number;
}

/** Undefined while all data on the page is current. */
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
