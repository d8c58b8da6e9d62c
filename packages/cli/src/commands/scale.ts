import { count, describeWorkers, Fault, type ScaleRequest } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { printResult } from '../output/print.ts';

export async function run(cluster: string, flags: ClientFlags & ScaleRequest): Promise<void> {
  if (flags.workers === undefined && flags.qps === undefined)
    throw new Fault('BadRequest', 'Give --workers N, --qps N, or both.');
  const { client } = await connect(flags);
  const scale = await client.scale(cluster, { workers: flags.workers, qps: flags.qps });
  const { qps } = scale;
  printResult(flags, { name: cluster, ...scale }, () => [
    `${cluster} now has ${describeWorkers(scale)}${qps > 0 ? `, at up to ${count(qps, 'request')} a second` : ''}`,
  ]);
}
