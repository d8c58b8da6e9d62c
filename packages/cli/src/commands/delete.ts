import type { HubClient } from '@flotilla/client';
import { count, describeRef, Fault, isTemplateKind, someOf, type DeleteRequest, type ObjectRef } from '@flotilla/core';
import type { ClientFlags, WaitFlags } from '../flags.ts';
import { goesAhead } from '../input/ask.ts';
import { readDeletion, type DeletionFlags } from '../input/deletion.ts';
import { say, sayJson } from '../output/print.ts';
import { waitFor } from '../waiting/wait.ts';

type Flags = ClientFlags & DeletionFlags & WaitFlags & { yes?: boolean };

export async function run(kind: string | undefined, names: string[], flags: Flags): Promise<void> {
  const { client, deletion } = await readDeletion(kind, names, flags);
  if (deletion.app !== undefined && !flags.yes) await confirm(client, deletion);

  const governed = flags.wait ? await governedBy(client, deletion) : [];
  const result = await client.delete(deletion);
  if (flags.output !== 'json')
    say(result.objects.map((object) => `${describeRef(object)} ${object.outcome}`).join('\n'));
  const waited = flags.wait ? await waitFor(client, [...result.objects, ...governed], flags) : undefined;
  if (flags.output === 'json') sayJson({ ...result, status: waited?.status });
  if (waited?.fault) throw waited.fault;
}

/** The templates of the policies that are to go. Once an override is deleted, the hub cannot say what it selected. */
async function governedBy(client: HubClient, request: DeleteRequest): Promise<ObjectRef[]> {
  if (request.objects?.every(isTemplateKind)) return [];
  const { objects } = await client.delete({ ...request, dryRun: true });
  const { templates } = await client.status({ objects: objects.filter((object) => !isTemplateKind(object)) });
  return templates.map(({ group, kind, namespace, name }) => ({ group, kind, namespace, name }));
}

async function confirm(client: HubClient, request: DeleteRequest): Promise<void> {
  const { objects } = await client.delete({ ...request, dryRun: true });
  const doomed = objects.filter(({ outcome }) => outcome === 'deleted');
  if (objects.length === 0) return;
  const shared = objects.length - doomed.length;
  const effect = [
    doomed.length > 0 &&
      `This deletes ${count(doomed.length, 'object')} from the hub${request.orphan ? ', and leaves them on the clusters' : ' and from every cluster'} (${someOf(doomed.map(describeRef))}).`,
    shared > 0 &&
      `This removes ${count(shared, 'shared object')} from the clusters where no other application wants them.`,
  ]
    .filter(Boolean)
    .join(' ');
  if (!process.stdin.isTTY) throw new Fault('BadRequest', `${effect} To go ahead, add --yes.`);
  if (!(await goesAhead(effect))) throw new Fault('BadRequest', 'Nothing was deleted.');
}
