import { describeRef, Fault, type ApplyOptions } from '@flotilla/core';
import { connect } from '../connect.ts';
import type { ClientFlags, InputFlags, WaitFlags } from '../flags.ts';
import { nothingIn, readInput } from '../input/files.ts';
import { withLocations } from '../input/problems.ts';
import { complain, say, sayJson } from '../output/print.ts';
import { requireDelivered } from '../waiting/delivered.ts';
import { waitFor } from '../waiting/wait.ts';

type Flags = ClientFlags & InputFlags & WaitFlags & ApplyOptions;

export async function run(flags: Flags): Promise<void> {
  const { app, to, prune, allowEmpty, adopt, filename, kustomize } = flags;
  if (!filename && kustomize === undefined)
    throw new Fault('BadRequest', 'Name what to apply, with -f PATH or -k DIR.');
  const manifests = await readInput(flags);
  if (manifests.length === 0 && !prune) throw nothingIn(flags);

  const { client, namespace } = await connect(flags);
  const result = await client
    .apply(
      manifests.map(({ value }) => value),
      { namespace: flags.namespace ?? namespace, app, to, prune, allowEmpty, adopt },
    )
    .catch((error: unknown) => Promise.reject(withLocations(error, manifests)));

  const forPeople = flags.output !== 'json';
  if (forPeople) say(result.objects.map((object) => `${describeRef(object)} ${object.outcome}`).join('\n'));
  for (const ref of result.leftovers)
    complain(`warning: ${describeRef(ref)} is no longer in the files of ${app}. It stays until you add --prune.`);
  for (const warning of result.warnings) complain(`warning: ${warning}`);

  const waited = flags.wait ? await waitFor(client, [...result.objects, ...result.leftovers], flags) : undefined;
  if (!forPeople) sayJson({ ...result, status: waited?.status });
  if (!waited) return;
  if (waited.fault) throw waited.fault;
  requireDelivered(result, waited.status);
  if (forPeople) say(waited.summary);
}
