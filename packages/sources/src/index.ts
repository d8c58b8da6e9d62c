export type { ChartCluster, ClusterRead } from './charts/cluster/chart-cluster.ts';
export type { RenderRecord } from './charts/record.ts';
export type { Fetcher, Reference, Resolved, Tree } from './fetching/fetcher.ts';
export type { FindProgram } from './programs/find-program.ts';
export { SourceError, type SourceFailure } from './source-error.ts';
