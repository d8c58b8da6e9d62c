import type { HubClient } from '@flotilla/client';
import { Fault, type FaultCode } from '@flotilla/core';
import { QueryCache, QueryClient, useQuery, type UseQueryResult } from '@tanstack/react-query';
import { createContext, use, useMemo } from 'react';
import { connect } from './connect.ts';

/** The session's secret. */
export const SecretContext = createContext('');

export function useHub(timeoutMs?: number): HubClient {
  const secret = use(SecretContext);
  return useMemo(() => connect(secret, timeoutMs), [secret, timeoutMs]);
}

export function hasCode(error: unknown, ...codes: FaultCode[]): boolean {
  return error instanceof Fault && codes.includes(error.code);
}

/** Whether the hub gave no answer to the question, so that its last one is still the best there is. */
export function isOutage(error: unknown): boolean {
  return hasCode(error, 'ServiceUnavailable', 'InternalError', 'Timeout');
}

export function createQueries(onSignedOut: (reason: string) => void): QueryClient {
  const onError = (error: Error) => hasCode(error, 'Unauthorized') && onSignedOut(error.message);
  return new QueryClient({
    queryCache: new QueryCache({ onError }),
    // A hub on this machine answers while the browser is offline. A view that is opened again never starts from old data.
    defaultOptions: { queries: { networkMode: 'always', retry: false, gcTime: 0 } },
  });
}

/**
 * The hub's answer, asked for again and again while the page is in view. A refusal ends that: the hub audits each one,
 * so a tab that was left open would push all others out of its log.
 */
export function useLive<T>(key: unknown[], query: (hub: HubClient) => Promise<T>, everyMs = 1500): UseQueryResult<T> {
  const hub = useHub();
  return useQuery({
    queryKey: ['live', ...key],
    queryFn: () => query(hub),
    refetchInterval: ({ state }) => !hasCode(state.error, 'Forbidden') && everyMs,
  });
}

/** Every view shares this one. */
export function useFleet() {
  return useLive(['fleet'], (hub) => hub.dashboard.fleet(), 1000);
}
