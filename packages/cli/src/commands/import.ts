import { describeRef, Fault } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { printResult, warn } from '../output/print.ts';
import { waitFor, type WaitFlags } from '../waiting/wait.ts';

type Flags = ClientFlags &
  Pick<WaitFlags, 'timeout'> & { cluster?: string; namespace: string; app?: string; dryRun?: boolean };

export async function run(named: string | undefined, flags: Flags): Promise<void> {
  const { namespace, app = namespace, dryRun, timeout } = flags;
  const cluster = named ?? flags.cluster;
  if (cluster === undefined)
    throw new Fault('BadRequest', 'Name the cluster to import from, as in: flotilla import eu-1 -n shop');
  const { client } = await connect(flags);
  const result = await client.import(cluster, { namespace, app, dryRun });
  for (const warning of result.warnings) warn(warning);
  const waited = dryRun ? undefined : await waitFor(client, result.objects, { timeout, maxUnreachable: 0 });
  printResult(flags, result, () => [
    ...result.objects.map((object) => `${describeRef(object)} ${dryRun ? 'would be imported' : 'imported'}`),
    ...(dryRun ? [] : [`They are the application ${app}, placed on ${cluster}.`]),
  ]);
  if (waited?.fault) throw waited.fault;
}
