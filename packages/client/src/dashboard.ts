import { stringifyJson } from '@flotilla/core';
import type * as api from '@flotilla/core';
import type { Transport } from './transport.ts';

/** The routes that exist for the dashboard. */
export class DashboardClient {
  constructor(private readonly transport: Transport) {}

  /** A link that signs a browser in with this client's token. The secret is in the URL's fragment, which no server sees. */
  async link(): Promise<api.DashboardSecret & { url: string }> {
    const link = await this.#post<api.DashboardSecret>('link');
    return { ...link, url: `${this.transport.server}/ui/#link=${link.secret}` };
  }

  /** Exchanges a link's one-time secret for a session's secret. Needs no token. */
  signIn(secret: string): Promise<api.DashboardSecret> {
    return this.#post('sign-in', { secret });
  }

  async signOut(): Promise<void> {
    await this.#post('sign-out');
  }

  user(): Promise<api.DashboardUser> {
    return this.#get('user');
  }

  fleet(): Promise<api.FleetSummary> {
    return this.#get('fleet');
  }

  async clusters(): Promise<api.ClusterDetails[]> {
    return (await this.#get<{ items: api.ClusterDetails[] }>('clusters')).items;
  }

  load(clusters: readonly string[]): Promise<api.LoadReport> {
    return this.#post('load', { clusters });
  }

  /** Newest first. */
  async events(object: api.ObjectRef): Promise<api.ObjectEvent[]> {
    return (await this.#post<{ items: api.ObjectEvent[] }>('events', { object })).items;
  }

  #get<T>(route: string): Promise<T> {
    return this.transport.json({ method: 'GET', path: `/flotilla/v1/dashboard/${route}` });
  }

  #post<T>(route: string, body: object = {}): Promise<T> {
    return this.transport.json({ method: 'POST', path: `/flotilla/v1/dashboard/${route}`, body: stringifyJson(body) });
  }
}
