import type { ChainableCommander } from 'ioredis';

/** Runs a pipeline or a transaction and throws its first error. `undefined` means that a watched key changed. */
export async function execute<Replies extends unknown[]>(commands: ChainableCommander): Promise<Replies | undefined> {
  const results = await commands.exec().catch((error: Error & { previousErrors?: Error[] }) => {
    throw error.previousErrors?.[0] ?? error;
  });
  return results?.map(([error, reply]) => {
    if (error) throw error;
    return reply;
  }) as Replies | undefined;
}

/** Runs a pipeline, or a transaction that watches nothing. */
export async function replies<Replies extends unknown[]>(commands: ChainableCommander): Promise<Replies> {
  const all = await execute<Replies>(commands);
  if (!all) throw new Error('Redis aborted a transaction');
  return all;
}

export function* chunks<T>(items: readonly T[], size = 500): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** The entries of a reply that lists names and values in turn. */
export function pairsOf(reply: readonly string[]): [name: string, value: string][] {
  return Array.from(chunks(reply, 2), ([name = '', value = '']) => [name, value]);
}
