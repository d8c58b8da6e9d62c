import { HubClient } from '@flotilla/client';

/** A client of the hub that served the page. A request that hangs is given up, so that the next can be made. */
export function connect(token: string, timeoutMs = 15_000): HubClient {
  return new HubClient({
    server: location.origin,
    token,
    fetch: (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(timeoutMs) }),
  });
}
