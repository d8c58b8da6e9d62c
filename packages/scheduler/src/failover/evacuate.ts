import type { Target } from '@flotilla/store';
import type { Choice } from '../placement/request.ts';
import type { Cause } from './causes.ts';
import { gainers } from './departures.ts';

type Leaving = [cluster: string, Cause][];

/** An operator asked for these. The others are failures, which are left only for somewhere better. */
function isOrdered({ cause }: Cause): boolean {
  return cause === 'Drained' || cause === 'Tainted';
}

/**
 * A workload leaves all the clusters that it should if that gains it anything, else those that it was told to, else none.
 * Gives the choice, and why it cannot leave them all.
 */
export function evacuate(
  last: readonly Target[],
  all: Leaving,
  chooseWithout: (left: Leaving) => Choice,
): { choice: Choice; obstacle?: string } {
  const best = chooseWithout(all);
  if (all.length === 0) return { choice: best };
  const ordered = all.filter(([, cause]) => isOrdered(cause));
  if (best.outcome === 'placed' && (ordered.length === all.length || gainers(last, best.targets).length > 0))
    return { choice: best };
  const asOrdered = chooseWithout(ordered);
  return {
    choice: asOrdered.outcome === 'placed' ? asOrdered : chooseWithout([]),
    obstacle: best.outcome === 'placed' ? 'no other cluster would take its place' : best.reason,
  };
}
