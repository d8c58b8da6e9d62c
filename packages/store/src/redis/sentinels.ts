import type { Connection } from './connection.ts';
import { Panel } from './panel.ts';
import type { Authority } from './master-watcher.ts';
import type { RedisUrl } from './url.ts';

/** The sentinels of a URL, as the authority on its master. */
export function sentinelsOf(url: RedisUrl, { master: name, login }: NonNullable<RedisUrl['sentinel']>): Authority {
  const panel = new Panel(login, url.tls);
  const opinionOf = async (sentinel: Connection) => {
    const ask = (what: string) => sentinel.call('SENTINEL', what, name);
    const answers = await Promise.all([ask('MASTER'), ask('GET-MASTER-ADDR-BY-NAME')]);
    const [fields, [host, port]] = answers as [string[], [string, string]];
    return { master: { host, port: Number(port) }, epoch: Number(fields[fields.indexOf('config-epoch') + 1]) };
  };
  return {
    master: async () => (await panel.latest(url.endpoints, opinionOf, `no sentinel names the master ${name}`)).master,
    rest: () => panel.disconnect(),
  };
}
