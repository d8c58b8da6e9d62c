import { HubClient } from '@flotilla/client';
import { fetch } from 'undici';
import { Api } from './api.ts';
import { uniqueName } from './scratch.ts';

/** A new token of this hub, with an `api` and a `client` that use it. */
export async function newToken(hub, role, namespaces?, more?) {
  const { name, token } = await hub.client.createToken({ name: uniqueName(role), role, namespaces, ...more });
  const api = new Api({ ...hub.api, token });
  const client = new HubClient({
    server: api.server,
    token,
    fetch: (url, init) => fetch(url, { ...init, dispatcher: api.dispatcher }),
  });
  return { name, token, api, client };
}
