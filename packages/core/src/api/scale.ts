import { count } from '../wording.ts';
import type { Scale, ScaleSettings } from './clusters.ts';

/** How many applies run at once on a near cluster, unless the user sets a number. */
export const defaultWorkers = 8;

export function shownScale({ workers, qps }: ScaleSettings): Scale {
  return workers === undefined ? { workers: defaultWorkers, qps } : { workers, workersFixed: true, qps };
}

export function describeWorkers({ workers, workersFixed }: Scale): string {
  return count(workers, 'worker') + (workersFixed ? '' : ' (more if distant)');
}
