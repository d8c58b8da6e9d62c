import { dispatcherFor } from '@flotilla/agent';
import type { Fetch } from '@flotilla/client';
import type { HubAddress } from '@flotilla/core';
import { replyOf } from './https-fetch.ts';

/** Reaches the hub as kubectl would: by the kubeconfig's proxy, or by the one that HTTPS_PROXY and NO_PROXY choose. */
export function proxiedFetch(hub: HubAddress, proxyUrl: string | undefined): Fetch {
  const dispatcher = dispatcherFor({
    server: hub.server,
    certificateAuthority: hub.authority,
    tlsServerName: hub.serverName,
    insecureSkipTlsVerify: hub.insecure,
    proxyUrl,
  });
  return async (url, { headers, ...init }) => {
    const { origin, pathname, search } = new URL(url);
    const reply = await dispatcher.request({
      ...init,
      origin,
      path: pathname + search,
      headers: { ...headers, 'user-agent': 'flotilla' },
      // A watch or a purge may send nothing for a long time, so only the caller's signal ends a request.
      headersTimeout: 0,
      bodyTimeout: 0,
    });
    return replyOf(reply.statusCode, reply.body);
  };
}
