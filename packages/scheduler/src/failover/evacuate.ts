import type { Target } from '@flotilla/store';
import type { Choice } from '../placement/request.ts';
import type { Cause } from './causes.ts';
import { gainers } from './departures.ts';

type Leaving = [cluster: string, Cause][];

/**
 * Leaves all the `Leaving` clusters if another cluster gains by that. Otherwise leaves only those that an operator
 * ordered, or else none. `obstacle` says why the workload cannot leave them all.
 */
export function evacuate(
  last: readonly Target[],
  all: Leaving,
  chooseWithout: (left: Leaving) => Choice,
): { choice: Choice; obstacle?: string } {
  const best = chooseWithout(all);
  if (all.length === 0) return { choice: best };
  // An operator asked for these moves. After a mere failure, a workload moves only if another cluster gains.
  const ordered = all.filter(([, { cause }]) => cause === 'Drained' || cause === 'Tainted');
  if (best.outcome === 'placed' && (ordered.length === all.length || gainers(last, best.targets).length > 0))
    return { choice: best };
  const asOrdered = chooseWithout(ordered);
  return {
    choice: asOrdered.outcome === 'placed' ? asOrdered : chooseWithout([]),
    obstacle: best.outcome === 'placed' ? 'no other cluster would take its place' : best.reason,
  };
}
