import { stringifyJson } from '@flotilla/core';
import type {
  ClusterDetails,
  DashboardUser,
  FleetSummary,
  LoadReport,
  ObjectEvent,
  ObjectRef,
  DashboardSecret,
} from '@flotilla/core';
import type { Transport } from './transport.ts';

/** The routes that exist for the dashboard. */
export class DashboardClient {
  constructor(private readonly transport: Transport) {}

  /** A link that signs a browser in with this client's token. The secret is in the URL's fragment, which no server sees. */
  async link(): Promise<DashboardSecret & { url: string }> {
    const pass = await this.#post<DashboardSecret>('link');
    return { ...pass, url: `${this.transport.server}/ui/#link=${pass.secret}` };
  }

  /** Exchanges a link's one-time secret for a session's secret. Needs no token. */
  signIn(secret: string): Promise<DashboardSecret> {
    return this.#post('sign-in', { secret });
  }

  async signOut(): Promise<void> {
    await this.#post('sign-out');
  }

  user(): Promise<DashboardUser> {
    return this.#get('user');
  }

  fleet(): Promise<FleetSummary> {
    return this.#get('fleet');
  }

  async clusters(): Promise<ClusterDetails[]> {
    return (await this.#get<{ items: ClusterDetails[] }>('clusters')).items;
  }

  load(clusters: readonly string[]): Promise<LoadReport> {
    return this.#post('load', { clusters });
  }

  /** Newest first. */
  async events(object: ObjectRef): Promise<ObjectEvent[]> {
    return (await this.#post<{ items: ObjectEvent[] }>('events', { object })).items;
  }

  #get<T>(route: string): Promise<T> {
    return this.transport.json({ method: 'GET', path: `/flotilla/v1/dashboard/${route}` });
  }

  #post<T>(route: string, body: object = {}): Promise<T> {
    return this.transport.json({ method: 'POST', path: `/flotilla/v1/dashboard/${route}`, body: stringifyJson(body) });
  }
}
