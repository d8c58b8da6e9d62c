import { count, Fault, type ScaleRequest } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { printResult } from '../output/print.ts';

export async function run(cluster: string, flags: ClientFlags & ScaleRequest): Promise<void> {
  if (flags.workers === undefined && flags.qps === undefined)
    throw new Fault('BadRequest', 'Give --workers N, --qps N, or both.');
  const { client } = await connect(flags);
  const { workers, qps } = await client.scale(cluster, { workers: flags.workers, qps: flags.qps });
  printResult(flags, { name: cluster, workers, qps }, () => [
    `${cluster} now has ${count(workers, 'worker')}${qps > 0 ? `, at up to ${count(qps, 'request')} a second` : ''}`,
  ]);
}
