import { Fault, hubKinds, type KindInfo, type Resource } from '@flotilla/core';
import type { Connection } from '../connection/connect.ts';
import { parseResourceArgs, type ResourceArg } from '../input/names.ts';

/** An object that a command is to edit, as it was read. */
export interface Selected {
  kind: KindInfo;
  object: Resource;
}

export interface SelectorFlags {
  selector?: string;
  all?: boolean;
  namespace?: string;
}

/** Splits `NAME... CHANGE...`, as kubectl does. No name ends in `-` or contains `=`. */
export function splitChanges(words: readonly string[], change = /=|-$/): { names: string[]; changes: string[] } {
  const first = words.findIndex((word) => change.test(word));
  const changes = first < 0 ? [] : words.slice(first);
  const stray = changes.find((word) => !change.test(word));
  if (stray !== undefined)
    throw new Fault('BadRequest', `${stray} is not a change, and names go before the changes. See --help.`);
  return { names: words.slice(0, words.length - changes.length), changes };
}

const isSelecting = ({ selector, all }: SelectorFlags) => selector !== undefined || all === true;

/** Reads `[cluster] NAME...` or `cluster/NAME...`. */
export function parseClusterNames(words: readonly string[], flags: SelectorFlags): string[] {
  const [first = '', ...rest] = words;
  const startsWithKind = /^clusters?$/i.test(first) && (rest.length > 0 || isSelecting(flags));
  return (startsWithKind ? rest : words).map((word) => word.replace(/^clusters?(\.cluster\.karmada\.io)?\//i, ''));
}

export function readClusters(connection: Connection, words: string[], flags: SelectorFlags): Promise<Selected[]> {
  const kind = hubKinds.cluster;
  const names = parseClusterNames(words, flags);
  return read(connection, names.length === 0 ? [{ kind }] : names.map((name) => ({ kind, name })), flags);
}

/** Reads `KIND NAME...` or `KIND/NAME...`. A single name with no kind means a cluster. */
export async function readObjects(connection: Connection, words: string[], flags: SelectorFlags): Promise<Selected[]> {
  const hasKind = words.length > 1 || words.some((word) => word.includes('/') || isSelecting(flags));
  if (!hasKind) return readClusters(connection, words, flags);
  return read(connection, parseResourceArgs(await connection.client.kinds(), words), flags);
}

async function read(connection: Connection, requests: ResourceArg[], flags: SelectorFlags): Promise<Selected[]> {
  const { client } = connection;
  const namespace = flags.namespace ?? connection.namespace;
  // An empty selector is most often a variable that was not set, and would select everything.
  if (flags.selector?.trim() === '') throw new Fault('BadRequest', 'The selector is empty.');
  if (requests.some(({ name }) => Boolean(name) === isSelecting(flags)) || (flags.all && flags.selector))
    throw new Fault('BadRequest', 'Say which to change in one way: by name, or with a selector.');
  const selected: Selected[] = [];
  for (const { kind, name } of requests) {
    const objects = name
      ? [await client.get(kind, { namespace, name })]
      : (await client.list(kind, { namespace, labelSelector: flags.selector })).items;
    selected.push(...objects.map((object) => ({ kind, object })));
  }
  if (selected.length === 0) throw new Fault('NotFound', 'Nothing on the hub is selected, so nothing was changed.');
  return selected;
}
