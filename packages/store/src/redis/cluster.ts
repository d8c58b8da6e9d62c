import slotOf from 'cluster-key-slot';
import type { Connection } from './connection.ts';
import { Panel } from './panel.ts';
import { formatEndpoint, type Endpoint, type RedisUrl } from './url.ts';

interface Range {
  first: number;
  last: number;
  master: Endpoint;
}

type Server = [host: string | null, port: number];

/** How many nodes are asked, so that one that was cut off is outvoted. */
const panelSize = 5;

async function opinionOf(node: Connection, asked: Endpoint) {
  const [info, slots] = await Promise.all([node.cluster('INFO'), node.call('CLUSTER', 'SLOTS')]);
  // A node that does not know its own address gives none.
  const toEndpoint = ([host, port]: Server): Endpoint => ({ host: host || asked.host, port });
  const rows = (slots as [number, number, Server, ...Server[]][]).sort(([a], [b]) => a - b);
  return {
    epoch: Number(/cluster_current_epoch:(\d+)/.exec(info)?.[1]),
    ranges: rows.map(([first, last, master]): Range => ({ first, last, master: toEndpoint(master) })),
    nodes: rows.flatMap(([, , ...servers]) => servers.map(toEndpoint)),
  };
}

const distinct = (all: Endpoint[]) => [...new Map(all.map((one) => [formatEndpoint(one), one])).values()];

/** Which node of a Redis Cluster has which keys, as of the last `refresh`. */
export class Slots {
  readonly #panel: Panel;
  #ranges: Range[] = [];
  #nodes: Endpoint[] = [];

  constructor(private readonly url: RedisUrl) {
    this.#panel = new Panel(url.login, url.tls);
  }

  get ranges(): readonly Range[] {
    return this.#ranges;
  }

  get masters(): Endpoint[] {
    return distinct(this.#ranges.map(({ master }) => master));
  }

  masterOf(key: string): Endpoint {
    const slot = slotOf(key);
    const range = this.#ranges.find(({ first, last }) => first <= slot && slot <= last);
    if (!range) throw new Error(`no node of the Redis Cluster has slot ${slot}`);
    return range.master;
  }

  /** The URL's nodes are always asked too, since all the known ones may have been replaced. */
  async refresh(): Promise<void> {
    const asked = distinct([...this.url.endpoints, ...distinct(this.#nodes).slice(0, panelSize)]);
    const latest = await this.#panel.latest(asked, opinionOf, 'no node of the Redis Cluster lists its slots');
    [this.#ranges, this.#nodes] = [latest.ranges, latest.nodes];
  }

  disconnect(): void {
    this.#panel.disconnect();
  }
}
