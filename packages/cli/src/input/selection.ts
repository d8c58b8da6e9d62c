import type { StatusRequest } from '@flotilla/core';
import type { Connection } from '../connection/connect.ts';
import { parseRefs } from './names.ts';

/** The templates that `[KIND [NAME...]]`, `--app` and `-n` pick out. With names, `-n` says where those are. */
export async function readSelection(
  { client, namespace: usual }: Connection,
  kind: string | undefined,
  names: string[],
  { app, namespace }: { app?: string; namespace?: string },
): Promise<StatusRequest> {
  if (kind === undefined) return { app, namespace };
  return { app, objects: parseRefs(await client.kinds(), [kind, ...names], namespace ?? usual) };
}
