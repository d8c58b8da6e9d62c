import type { UseQueryResult } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { isOutage } from '../hub/live.ts';
import { Notice } from './text.tsx';

/** Renders a query's data. In an outage the last data stays, marked stale by the page. Any other error replaces it. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  const { data, error, isSuccess } = query;
  // A query that has never succeeded clears its error during each retry, so remember the error.
  const [lastError, setLastError] = useState(error);
  if (error !== lastError && (error || isSuccess)) setLastError(error);
  if (data !== undefined && (!error || isOutage(error))) return children(data);
  return lastError ? <Notice tone="Failing">{lastError.message}</Notice> : <p className="muted loading">Loading…</p>;
}
