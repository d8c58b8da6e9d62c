import { count, describeRef } from '@flotilla/core';
import { connect } from '../connect.ts';
import type { ClientFlags } from '../flags.ts';
import { parseRefs } from '../input/names.ts';
import { report } from '../output/print.ts';

export async function run(
  kind: string | undefined,
  names: string[],
  flags: ClientFlags & { namespace?: string; app?: string; cluster?: string },
): Promise<void> {
  const { client, namespace } = await connect(flags);
  const objects =
    kind === undefined ? undefined : parseRefs(await client.kinds(), [kind, ...names], flags.namespace ?? namespace);
  const result = await client.retry({
    objects,
    app: flags.app,
    cluster: flags.cluster,
    namespace: objects ? undefined : flags.namespace,
  });
  report(flags, result, () => [
    ...result.works.map((work) => `${describeRef(work)} on ${work.cluster}`),
    `Queued ${count(result.works.length, 'Work')} again`,
  ]);
}
