import { sleep, type ObjectKey } from '@flotilla/core';
import { Draft, type LeaderCatalog, type Reader } from '@flotilla/store';
import { everything } from './affected.ts';
import { decideAll, type Round } from './round.ts';
import { everyKey } from './unobserved.ts';

/** About how many Works are decided without a pause. */
export const worksPerSlice = 20_000;

/** Long enough for a request's round trips to Redis. */
const pauseMs = 10;

/** What a new leader must decide: some keys in its first round, and the slices when it has time. */
export interface Resync {
  first: ObjectKey[];
  slices: ObjectKey[][];
}

/** All goes into the first round unless that would stop the hub for long. The marked keys always do. */
export function resyncOf(reader: Reader): Resync {
  const marked = reader.all('unobserved').map(({ key }) => key);
  const keys = [...everything(reader)];
  if (reader.count('works') <= worksPerSlice || marked.includes(everyKey)) return { first: keys, slices: [] };

  const slices: ObjectKey[][] = [];
  let works = Infinity;
  for (const key of keys.filter((one) => !reader.get('unobserved', one))) {
    if (works >= worksPerSlice) {
      slices.push([]);
      works = 0;
    }
    slices.at(-1)?.push(key);
    const { placements = [], required = [] } = reader.get('bindings', key) ?? {};
    works += placements.reduce((sum, { targets }) => sum + targets.length, 1 + required.length);
  }
  return { first: marked, slices };
}

/** The round's requeues, if it writes nothing and does not fail. */
function requeuesAtRest(reader: Reader, keys: readonly ObjectKey[]): Round['requeues'] | undefined {
  const draft = new Draft(reader);
  try {
    const { requeues } = decideAll(draft, keys);
    return draft.isEmpty ? requeues : undefined;
  } catch {
    // The real round reports the fault.
    return undefined;
  }
}

/**
 * Decides each slice on a draft that is thrown away, and returns when each key needs a real round: at 0 if its slice
 * would write anything. Those keys then share one round, as they would have without slices.
 */
export async function recheck(
  catalog: Pick<LeaderCatalog, 'current'>,
  slices: Resync['slices'],
  signal: AbortSignal,
): Promise<Map<ObjectKey, number>> {
  const due = new Map<ObjectKey, number>();
  for (const keys of slices) {
    await sleep(pauseMs);
    if (signal.aborted) break;
    const requeues = requeuesAtRest(catalog.current, keys) ?? keys.map((key) => [key, 0] as const);
    for (const [key, at] of requeues) if (at !== undefined) due.set(key, at);
  }
  return due;
}
