import { createInterface } from 'node:readline';
import type { HubClient } from '@flotilla/client';
import {
  count,
  describeRef,
  Fault,
  groupKindOf,
  someOf,
  stringAt,
  type DeleteRequest,
  type Manifest,
  type ObjectRef,
} from '@flotilla/core';
import { connect } from '../connect.ts';
import type { ClientFlags, InputFlags, WaitFlags } from '../flags.ts';
import { nothingIn, readInput } from '../input/files.ts';
import { parseRefs } from '../input/names.ts';
import { locateProblem } from '../input/problems.ts';
import { asText, say, sayJson } from '../output/print.ts';
import { waitFor } from '../waiting/wait.ts';

type Flags = ClientFlags &
  InputFlags &
  WaitFlags &
  Pick<DeleteRequest, 'app' | 'ignoreNotFound' | 'orphan'> & { yes?: boolean };

export async function run(kind: string | undefined, names: string[], flags: Flags): Promise<void> {
  const { app, ignoreNotFound, orphan } = flags;
  const files = flags.filename ?? flags.kustomize;
  if ([kind, files, app].filter((way) => way !== undefined).length !== 1) {
    throw new Fault('BadRequest', 'Name what to delete in one way: KIND NAME, -f PATH, -k DIR or --app NAME.');
  }
  const connection = await connect(flags);
  const { client } = connection;
  const namespace = flags.namespace ?? connection.namespace;

  let objects: ObjectRef[] | undefined;
  if (kind !== undefined) objects = parseRefs(await client.kinds(), [kind, ...names], namespace);
  if (files !== undefined) objects = (await readInput(flags)).map((manifest) => refIn(manifest, namespace));
  if (objects?.length === 0) throw nothingIn(flags);
  if (app !== undefined && !flags.yes) await confirm(client, { app, ignoreNotFound, orphan });

  const result = await client.delete({ objects, app, ignoreNotFound, orphan });
  if (flags.output !== 'json')
    say(result.objects.map((object) => `${describeRef(object)} ${object.outcome}`).join('\n'));
  const waited = flags.wait ? await waitFor(client, result.objects, flags) : undefined;
  if (flags.output === 'json') sayJson({ ...result, status: waited?.status });
  if (waited?.fault) throw waited.fault;
}

function refIn(manifest: Manifest, namespace: string): ObjectRef {
  const required = (...path: string[]) => {
    const value = stringAt(manifest.value, ...path);
    if (value) return value;
    throw new Fault('Invalid', `${locateProblem(manifest, { path, message: 'is required' })}. Nothing was deleted.`);
  };
  return {
    ...groupKindOf({ apiVersion: required('apiVersion'), kind: required('kind') }),
    namespace: stringAt(manifest.value, 'metadata', 'namespace') || namespace,
    name: required('metadata', 'name'),
  };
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
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the terminal without an answer.
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve('')).question(`${asText(effect)} Go ahead? [y/N] `, resolve);
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Fault('BadRequest', 'Nothing was deleted.');
}
