import type { Bundle } from './bundle.ts';
import type { ChartCluster } from './cluster/chart-cluster.ts';
import type { Values } from './values/values.ts';

/** All that goes into one cluster's render. */
export interface Release {
  name: string;
  namespace: string;
  /** 1 is an install, and any other an upgrade. */
  revision: number;
  bundle: Bundle;
  values: Values;
  cluster: ChartCluster;
}
