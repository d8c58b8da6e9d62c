import { count } from '@flotilla/core';
import { connect } from '../connect.ts';
import type { ClientFlags } from '../flags.ts';
import { report } from '../output/print.ts';

export async function run(name: string, flags: ClientFlags & { purge?: boolean; timeout?: number }): Promise<void> {
  const { client } = await connect(flags);
  const result = await client.unjoin(name, {
    purge: flags.purge,
    timeoutSeconds: flags.timeout && flags.timeout / 1000,
  });
  const { removed, kept, stillMarked, left } = result;
  report(flags, { name, ...result }, () => [
    `Unjoined ${name}. ${flags.purge ? `Removed ${count(removed, 'object')}` : `Left ${count(kept, 'object')} running`} there.`,
    ...(stillMarked > 0
      ? [
          `The cluster did not answer or is suspended, so the hub's labels are still on ${count(stillMarked, 'object')}.`,
        ]
      : []),
    ...(left.length > 0 ? ['These could not be removed; delete them with kubectl if they should go:'] : []),
    ...left.map(({ object, reason }) => `  ${object}: ${reason}`),
  ]);
}
