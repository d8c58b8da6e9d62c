import type { StatusRequest } from '@flotilla/core';
import type { Connection } from '../connection/connect.ts';
import { parseRefs } from './names.ts';

/** The templates that `[KIND [NAME...]]`, `--app` and `-n` select. With names, `-n` is their namespace. */
export async function readSelection(
  { client, namespace: defaultNamespace }: Connection,
  kind: string | undefined,
  names: string[],
  { app, namespace }: { app?: string; namespace?: string },
): Promise<StatusRequest> {
  if (kind === undefined) return { app, namespace };
  return { app, objects: parseRefs(await client.kinds(), [kind, ...names], namespace ?? defaultNamespace) };
}
