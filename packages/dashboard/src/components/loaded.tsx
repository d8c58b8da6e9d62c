import type { UseQueryResult } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { isOutage } from '../hub/live.ts';
import { Notice } from './text.tsx';

/** Through an outage the last answer stays, under the page's notice that it is stale. Any other error takes its place. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  const { data, error, isSuccess } = query;
  // A query that has never had an answer drops its error during each new try.
  const [lastError, setLastError] = useState(error);
  if (error !== lastError && (error || isSuccess)) setLastError(error);
  if (data !== undefined && (!error || isOutage(error))) return children(data);
  return lastError ? <Notice tone="Failing">{lastError.message}</Notice> : <p className="muted loading">Loading…</p>;
}
