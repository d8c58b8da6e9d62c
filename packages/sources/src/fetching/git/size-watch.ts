import { setTimeout as sleep } from 'node:timers/promises';
import { measure } from '../cache/folders.ts';
import type { Size } from '../cache/size.ts';
import type { Remote } from '../remote.ts';

const intervalMs = 200;

/** Lets git fill a folder, and ends it once that is past the limit of a source. Gives the size that the folder came to. */
export async function fillWithinLimit(
  remote: Remote,
  folder: string,
  signal: AbortSignal,
  fill: (signal: AbortSignal) => Promise<unknown>,
): Promise<Size> {
  const stop = new AbortController();
  async function check(): Promise<Size> {
    const size = await measure(folder);
    remote.newSizeLimit().add({ bytes: size.bytes });
    return size;
  }
  async function watch(): Promise<never> {
    for (;;) await sleep(intervalMs, undefined, { signal: stop.signal }).then(check);
  }
  const watching = watch().catch((error: unknown) => stop.abort(error));
  try {
    await fill(AbortSignal.any([signal, stop.signal]));
  } finally {
    stop.abort();
    await watching;
  }
  return check();
}
