import { HubClient } from '@flotilla/client';

/** A client of the hub that served the page. Requests time out, so that one that hangs does not stop polling. */
export function connect(token: string, timeoutMs = 15_000): HubClient {
  return new HubClient({
    server: location.origin,
    token,
    fetch: (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(timeoutMs) }),
  });
}
