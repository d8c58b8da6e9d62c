import { Fault } from '@flotilla/core';
import { connect, type ClientFlags } from '../connection/connect.ts';
import { parseRefs } from '../input/names.ts';
import { printDiff } from '../output/diff.ts';
import { explanationLines } from '../output/explanation.ts';
import { printJson } from '../output/print.ts';

export async function run(
  kind: string,
  name: string | undefined,
  flags: ClientFlags & { namespace?: string; cluster?: string },
): Promise<void> {
  const { client, namespace } = await connect(flags);
  const words = name === undefined ? [kind] : [kind, name];
  const [object, ...others] = parseRefs(await client.kinds(), words, flags.namespace ?? namespace);
  if (!object || others.length > 0) throw new Fault('BadRequest', 'Name one object, as in deployment/web.');
  const explanation = await client.explain({ object, cluster: flags.cluster });
  if (flags.output === 'json') printJson(explanation);
  else printDiff(explanationLines(explanation, flags.cluster));
}
